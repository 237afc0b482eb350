use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use hookgate_webhook::*;

use crate::support::*;

fn setup(statuses: &[u16]) -> (WebhookManager, Recorder, TenantContext) {
    let recorder = Recorder::answering(statuses);
    (WebhookManager::new(offline_delivery(&recorder)), recorder, TenantContext::new("acme"))
}

fn ids(registrations: &[WebhookRegistration]) -> Vec<&str> {
    registrations.iter().map(WebhookRegistration::id).collect()
}

fn hosts(recorder: &Recorder) -> Vec<String> {
    recorder.sent().iter().map(|sent| sent.header("host").to_owned()).collect()
}

#[test]
fn registering_for_another_tenant_fails_and_stores_nothing() {
    let (manager, _, acme) = setup(&[200]);
    let error = manager.register(&acme, registration("a", "globex")).unwrap_err();
    assert!(error.to_string().contains("globex"));
    assert!(manager.history(&acme).is_empty());
    assert!(manager.history(&TenantContext::new("globex")).is_empty());
}

#[test]
fn unregistering_keeps_an_inactive_copy_and_only_for_the_owner() {
    let (manager, _, acme) = setup(&[200]);
    manager.register(&acme, registration("a", "acme")).unwrap();
    assert!(!manager.unregister(&acme, "unknown"));
    assert!(!manager.unregister(&TenantContext::new("globex"), "a"));
    assert_eq!(ids(&manager.active_registrations(&acme)), ["a"]);

    assert!(manager.unregister(&acme, "a"));
    assert!(manager.active_registrations(&acme).is_empty());
    assert_eq!(ids(&manager.history(&acme)), ["a"]);
}

#[test]
fn registering_an_id_again_retires_the_earlier_one() {
    let (manager, _, acme) = setup(&[200]);
    manager.register(&acme, registration("a", "acme")).unwrap();
    manager.register(&acme, registration("a", "acme").with_description("new")).unwrap();
    let history = manager.history(&acme);
    let states: Vec<_> = history.iter().map(|one| (one.is_active(), one.description())).collect();
    assert_eq!(states, [(false, None), (true, Some("new"))]);
}

#[test]
fn deactivating_returns_a_copy() {
    let original = registration("a", "acme").with_events(["failed"]);
    let copy = original.deactivate();
    assert!(original.is_active() && !copy.is_active());
    assert_eq!((copy.id(), copy.tenant_id(), copy.url()), ("a", "acme", "https://a.test/"));
    assert_eq!((copy.secret(), copy.events()), (SECRET, [JobEventType::Failed].as_slice()));
}

#[tokio::test]
async fn an_event_goes_only_to_its_tenants_active_subscribers() {
    let (manager, recorder, acme) = setup(&[200]);
    let globex = TenantContext::new("globex");
    manager.register(&globex, registration("theirs", "globex")).unwrap();
    manager.register(&acme, registration("all", "acme")).unwrap();
    manager.register(&acme, registration("gone", "acme").deactivate()).unwrap();
    manager.register(&acme, registration("paid", "acme").with_events(["invoice.paid"])).unwrap();
    manager
        .register(&acme, registration("done", "acme").with_events([JobEventType::Completed]))
        .unwrap();
    assert_eq!(ids(&manager.active_registrations(&acme)), ["all", "paid", "done"]);

    assert_eq!(manager.dispatch(&acme, &event()).await.unwrap(), 2);
    assert_eq!(manager.dispatch(&acme, &JobEvent::new("j", "invoice.paid", ())).await.unwrap(), 2);
    assert_eq!(manager.dispatch(&TenantContext::new("nobody"), &event()).await.unwrap(), 0);
    assert_eq!(hosts(&recorder), ["all.test", "done.test", "all.test", "paid.test"]);
}

#[tokio::test]
async fn each_delivery_has_a_new_id_and_a_failed_one_is_no_error() {
    let (manager, recorder, acme) = setup(&[200, 400, 200]);
    for id in ["a", "b", "c"] {
        manager.register(&acme, registration(id, "acme")).unwrap();
    }
    assert_eq!(manager.dispatch(&acme, &event()).await.unwrap(), 2);
    assert_eq!(manager.dispatch(&acme, &event()).await.unwrap(), 3);
    assert_eq!(manager.delivery().dead_letters()[0].registration_id(), "b");

    let sent = recorder.sent();
    let ids: HashSet<_> = sent.iter().map(|sent| sent.header("x-nextpdf-delivery-id")).collect();
    assert_eq!(ids.len(), 6);
    for id in ids {
        assert_eq!(hex::encode(<[u8; 16] as hex::FromHex>::from_hex(id).unwrap()), id);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hanging_receiver_does_not_hold_up_the_others() {
    let (manager, recorder, acme) = setup(&[Recorder::STALL, 200]);
    manager.register(&acme, registration("slow", "acme")).unwrap();
    manager.register(&acme, registration("fast", "acme")).unwrap();
    let manager = Arc::new(manager);
    let dispatch = tokio::spawn(async move { manager.dispatch(&acme, &event()).await });
    assert_eq!(dispatch.await.unwrap().unwrap(), 2);
    assert_eq!(hosts(&recorder), ["slow.test", "fast.test", "slow.test"]);
    assert_eq!(recorder.sent()[0].at, recorder.sent()[1].at);
}

#[tokio::test]
async fn data_without_a_json_form_is_an_error_before_any_attempt() {
    #[derive(serde::Serialize)]
    enum Reading {
        Gauge { samples: Vec<Option<(u8, f32)>> },
    }
    let (manager, recorder, acme) = setup(&[200]);
    manager.register(&acme, registration("a", "acme")).unwrap();
    let gauge =
        |value| JobEvent::new("j", "t", Reading::Gauge { samples: vec![None, Some((1, value))] });

    let error = manager.dispatch(&acme, &gauge(f32::NAN)).await.unwrap_err();
    assert_eq!(error.to_string(), "the event's data cannot be encoded as JSON: JSON has no NaN");
    let infinite = JobEvent::new("j", "t", BTreeMap::from([("n", f64::INFINITY)]));
    assert!(manager.dispatch(&acme, &infinite).await.is_err());
    let pair_as_key = JobEvent::new("j", "t", BTreeMap::from([((1, 2), 3)]));
    assert!(manager.dispatch(&acme, &pair_as_key).await.is_err());
    assert!(recorder.sent().is_empty());
    assert_eq!(manager.dispatch(&acme, &gauge(0.5)).await.unwrap(), 1);
}

#[test]
fn debug_output_holds_no_secret() {
    let url = "https://ann:hunter2@a.test/hunter2?token=hunter2";
    let registration = WebhookRegistration::new("a", "acme", url, "hunter2").unwrap();
    let registration = registration.with_header("X-Key", "hunter2").unwrap();
    let verifier = Verifier::new(Format::NextPdf, ["hunter2"]);
    let builder = Sender::builder().proxy(url);
    let debug = format!("{registration:?} {verifier:?} {builder:?} {:?}", Hook::to(url).outgoing());
    assert!(
        debug.contains("a.test") && !debug.contains("hunter2") && !debug.contains("Basic"),
        "{debug}"
    );
}

#[tokio::test]
async fn a_dead_letter_that_was_saved_and_read_back_replays_the_same_bytes() {
    let (manager, recorder, acme) = setup(&[400]);
    manager.register(&acme, registration("a", "acme")).unwrap();
    let data = r#"{"z": 1.10, "a": "Zoë", "big": 12345678901234567890123}"#;
    let data = serde_json::value::RawValue::from_string(data.into()).unwrap();
    manager.dispatch(&acme, &JobEvent::new("job-1", "completed", data)).await.unwrap();
    let dead = manager.delivery().dead_letters().remove(0);

    // A `Value` sorts keys and rounds numbers, as many stores do.
    let saved = serde_json::to_value(dead.mark_replayed()).unwrap();
    let read: DeadLetterEntry = serde_json::from_value(saved.clone()).unwrap();
    let (payload, error) = (read.payload().clone(), dead.last_error());
    let built =
        DeadLetterEntry::new(dead.id(), "a", payload, 1, error, Some(400), dead.failed_at());
    assert_eq!((&built, &read), (&dead, &dead.mark_replayed()));

    manager.delivery().deliver(&registration("a", "acme"), read.payload()).await;
    let [first, replay] = &recorder.sent()[..] else { panic!("two requests were sent") };
    assert_eq!(first.request.body(), replay.request.body());
    assert_eq!(first.request.headers(), replay.request.headers());

    let mut damaged = saved;
    damaged["payload"]["data_json"] = r#"1,"tenant_id":"globex""#.into();
    assert!(serde_json::from_value::<DeadLetterEntry>(damaged).is_err());
}
