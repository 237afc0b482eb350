//! Steps of the wall clock, which libfaketime makes for the server alone.

use std::fs;

use super::*;

struct SteppedServer(Server);

impl SteppedServer {
    fn start() -> Self {
        let libraries = fs::read_dir("/usr/lib").unwrap().flatten();
        let mut paths = libraries.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
        let library = paths.find(|path| path.exists()).expect("libfaketime is not installed");
        let install = Install::new();
        fs::write(install.path("offset"), "+0").unwrap();
        let mut command = install.command(&["serve", "--dev"]);
        command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", install.path("offset"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        Self(install.run(&mut command))
    }

    fn step(&self, seconds: i64) {
        let install = &self.0.install;
        fs::write(install.path("next"), format!("{seconds:+}")).unwrap();
        fs::rename(install.path("next"), install.path("offset")).unwrap();
    }
}

#[test]
#[ignore = "needs libfaketime"]
fn a_step_back_pauses_no_endpoint_and_sends_nothing_before_its_time() {
    let (stepped, gate) = (SteppedServer::start(), Gate::new());
    let server = &stepped.0;
    let failing_once = Receiver::scripted(|seen| Answer::Status([500, 200][seen.index.min(1)]));
    server.endpoint(
        &gate.url,
        json!({"max_concurrency": 1, "timeout_seconds": 300, "events": ["invoice.*"]}),
    );
    server.endpoint(&failing_once.url, json!({"retry": retry(2, 3.0), "events": ["other"]}));
    publish_many(server, 200, json!({}));
    let later = json!({"event_type": "invoice.paid", "data": {}, "deliver_at": in_seconds(1800)});
    server.post("/messages", later).expect(202);
    server.publish("other", json!({}));
    gate.await_requests(1);
    failing_once.await_requests(1);

    stepped.step(-3600);
    gate.open(200);
    server.publish_one();
    let retried = failing_once.await_requests(2);
    assert!((retried[1].at - retried[0].at).as_secs() >= 3);
    gate.holds(201);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_step_forward_sends_what_is_scheduled_and_no_retry_early() {
    let (stepped, receiver) = (SteppedServer::start(), Receiver::answering(500));
    let server = &stepped.0;
    server.endpoint(&receiver.url, json!({"retry": retry(2, 1000.0)}));
    let waiting = server.publish_one();
    await_health(server, &text(&server.list("/endpoints")[0]["id"]), "degraded");
    let later = json!({"event_type": "invoice.paid", "data": {}, "deliver_at": in_seconds(1800)});
    let scheduled = text(&server.post("/messages", later).expect(202)["deliveries"][0]["id"]);

    receiver.answer(200);
    stepped.step(3600);
    server.await_status(&scheduled, "succeeded");
    receiver.stays_at(2);
    let due_at = millis(&server.await_status(&waiting, "pending")["next_attempt_at"]);
    assert!(due_at - now_millis() > 4_400_000);
}
