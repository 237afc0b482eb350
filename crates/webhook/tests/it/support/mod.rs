mod offline;
mod receiver;

use std::process::Command;
use std::time::Duration;

use hookgate_webhook::{bytes::Bytes, *};
pub use offline::{Dns, Recorder};
pub use receiver::{Act, OK, Receiver, read_head};
use serde_json::{Value, json};

/// Suits both formats.
pub const SECRET: &str = "whsec_ZXhhbXBsZS1zZWNyZXQtMWV4YW1wbGUtc2VjcmV0LTE=";
/// Only ever given to a [`Recorder`], which dials nothing.
pub const PUBLIC: &str = "11.0.0.1";
/// A deadline that no passing test reaches.
pub const AMPLE: Duration = Duration::from_secs(60);

pub fn vectors(name: &str) -> Value {
    let path = format!("{}/tests/vectors/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn local() -> EgressPolicy {
    EgressPolicy::default().allow_http(true).allow_loopback()
}

/// The real client, with every name on loopback.
pub fn on_loopback() -> SenderBuilder {
    Sender::builder().resolver(Dns::always(&["127.0.0.1"]))
}

pub fn offline(dns: &Dns, recorder: &Recorder) -> Sender {
    Sender::builder().resolver(dns.clone()).transport(recorder.clone()).build().unwrap()
}

pub fn offline_delivery(recorder: &Recorder) -> WebhookDelivery {
    WebhookDelivery::new(offline(&Dns::always(&[PUBLIC]), recorder))
}

pub fn registration(id: &str, tenant: &str) -> WebhookRegistration {
    WebhookRegistration::new(id, tenant, &format!("https://{id}.test/"), SECRET).unwrap()
}

pub fn event() -> JobEvent {
    JobEvent::new("job-1", JobEventType::Completed, json!({ "pages": 12 }))
}

pub fn payload() -> WebhookPayload {
    WebhookPayload::from_job_event(&event(), "acme").unwrap()
}

/// Owns what an [`Outgoing`] borrows.
pub struct Hook {
    pub destination: Destination,
    pub keys: Vec<SigningKey>,
}

impl Hook {
    pub fn to(url: &str) -> Self {
        let keys = vec![SigningKey::new(Format::NextPdf, SECRET).unwrap()];
        Self { destination: Destination::parse(url).unwrap(), keys }
    }

    pub fn carrying<'a>(&'a self, event_type: &'a str, body: impl Into<Bytes>) -> Outgoing<'a> {
        let now = jiff::Timestamp::now().as_second();
        Outgoing::new(
            &self.destination,
            Format::NextPdf,
            &self.keys,
            "d1",
            event_type,
            now,
            body.into(),
        )
        .timeout(AMPLE)
    }

    pub fn outgoing(&self) -> Outgoing<'_> {
        self.carrying("completed", "{}")
    }
}

pub async fn post(sender: &Sender, url: &str) -> Attempt {
    sender.attempt(&local(), Hook::to(url).outgoing()).await
}

pub async fn until(what: &str, condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(AMPLE, wait).await.unwrap_or_else(|_| panic!("never saw: {what}"));
}

/// Runs an attempt until `stalled` holds, then moves the clock past its deadline. A short deadline
/// in real time could strike before the stall is reached.
pub async fn expire_once(sender: &Sender, url: &str, stalled: impl Fn() -> bool) -> Attempt {
    let expire = async {
        until("the stall", stalled).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        tokio::time::pause();
        tokio::time::advance(AMPLE).await;
        tokio::time::resume();
    };
    tokio::join!(post(sender, url), expire).0
}

/// Text that tends to break headers and JSON.
pub fn awkward_text(rng: &mut fastrand::Rng) -> String {
    let awkward =
        ['\0', '\r', '\n', '\t', ' ', '"', '\\', '/', '%', '\x7f', 'é', '\u{2028}', '😀', 'a'];
    let length = rng.usize(..12);
    (0..length)
        .map(|_| if rng.bool() { rng.choice(awkward).unwrap() } else { rng.char(..) })
        .collect()
}

/// Posts to `url` from a process with these variables, which a test cannot safely set on itself.
/// Returns the attempt's error. That process runs the calling test again, and ends at this call.
pub async fn post_with_environment(url: &str, variables: &[(&str, &str)]) -> String {
    if let Ok(url) = std::env::var("CHILD_URL") {
        let attempt = post(&on_loopback().build().unwrap(), &url).await;
        println!("|{}|", attempt.error.unwrap_or_default());
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env("CHILD_URL", url).envs(variables.iter().copied());
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    stdout.split('|').nth(1).unwrap_or_else(|| panic!("no attempt in {stdout}")).to_owned()
}
