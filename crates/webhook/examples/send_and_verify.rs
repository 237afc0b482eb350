//! Sends a webhook to a receiver in the same process, which verifies it. It needs no network.
//!
//! The receiver is down at first. The sender saves its dead letter in a file, starts again, and
//! replays it from there.
//!
//! ```sh
//! cargo run -p hookgate-webhook --example send_and_verify
//! ```

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hookgate_webhook::http::{Request, Response, StatusCode};
use hookgate_webhook::{
    DeadLetterEntry, EgressPolicy, Format, JobEvent, Sender, TenantContext, WebhookDelivery,
    WebhookManager, WebhookRegistration, WebhookRetryPolicy, verify,
};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

const SECRET: &str = "a secret that both sides know";
static RECEIVER_IS_UP: AtomicBool = AtomicBool::new(false);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let billing = WebhookRegistration::new("billing", "acme", &start_receiver().await?, SECRET)?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("dead-letters.json");

    first_run(&billing, &file).await?;
    RECEIVER_IS_UP.store(true, Ordering::Relaxed);
    after_a_restart(&billing, &file).await
}

fn new_delivery() -> Result<WebhookDelivery, Box<dyn Error>> {
    let wait = Duration::from_millis(100);
    Ok(WebhookDelivery::new(Sender::new()?)
        .with_retry_policy(WebhookRetryPolicy::new(3, wait, wait * 10))
        // By default, only HTTPS to public addresses is allowed.
        .with_egress_policy(EgressPolicy::default().allow_http(true).allow_loopback()))
}

async fn first_run(billing: &WebhookRegistration, file: &Path) -> Result<(), Box<dyn Error>> {
    let (manager, acme) = (WebhookManager::new(new_delivery()?), TenantContext::new("acme"));
    manager.register(&acme, billing.clone())?;

    let event = JobEvent::new("job-1", "invoice.paid", serde_json::json!({ "amount": 100 }));
    println!("sender: {} delivered", manager.dispatch(&acme, &event).await?);
    Ok(fs::write(file, serde_json::to_vec(&manager.delivery().clear_dead_letters())?)?)
}

async fn after_a_restart(billing: &WebhookRegistration, file: &Path) -> Result<(), Box<dyn Error>> {
    let delivery = new_delivery()?;
    let saved: Vec<DeadLetterEntry> = serde_json::from_slice(&fs::read(file)?)?;
    for dead in saved {
        println!("sender: gave up after {} attempts ({})", dead.attempts(), dead.last_error());
        let delivered = delivery.deliver(billing, dead.payload()).await;
        println!("sender: replay delivered: {delivered}");
    }
    // A replay that failed has made a new entry, which is kept for the next run.
    Ok(fs::write(file, serde_json::to_vec(&delivery.clear_dead_letters())?)?)
}

async fn start_receiver() -> std::io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/hook", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(receive)),
            );
        }
    });
    Ok(url)
}

async fn receive(request: Request<Incoming>) -> hyper::Result<Response<String>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let (status, note) = match verify(Format::NextPdf, [SECRET], &head.headers, &body) {
        Err(error) => (StatusCode::UNAUTHORIZED, error.to_string()),
        Ok(()) if RECEIVER_IS_UP.load(Ordering::Relaxed) => {
            (StatusCode::OK, format!("verified {}", String::from_utf8_lossy(&body)))
        }
        Ok(()) => (StatusCode::SERVICE_UNAVAILABLE, "pretending to be down".into()),
    };
    println!("receiver: {} {note}", status.as_u16());
    let mut response = Response::default();
    *response.status_mut() = status;
    Ok(response)
}
