//! The cache and the slots, over a scripted look-up. The server's tests run the C library itself.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::future::join_all;
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};

use super::slots::{FOR_A_TENANT, IN_ALL};
use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Counts the look-ups, and holds those of names that start with `slow` while `gate` is locked.
#[derive(Default)]
struct Script {
    gate: RwLock<()>,
    calls: AtomicUsize,
}

fn scripted() -> (SystemResolver, Arc<Script>) {
    let script = Arc::new(Script::default());
    let shared = script.clone();
    let resolver = SystemResolver::calling(move |host| {
        shared.calls.fetch_add(1, SeqCst);
        let _passed = host.starts_with("slow").then(|| shared.gate.read());
        match host {
            "missing" => Ok(Vec::new()),
            "failing" => Err("server failure".into()),
            _ => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
        }
    });
    (resolver, script)
}

/// Asks for so many slow names, and gives up on each at once, as an attempt that times out does.
fn abandon_slow_names(resolver: &SystemResolver, tenant: &str, count: usize) {
    for number in 0..count {
        let host = format!("slow-{number}.{tenant}");
        let look_up = tokio::task::unconstrained(resolver.resolve(&host, tenant));
        assert!(look_up.now_or_never().is_none());
    }
}

fn running(resolver: &SystemResolver) -> usize {
    let names = resolver.names.lock();
    names.entries.values().filter(|entry| matches!(entry, Entry::Running(_))).count()
}

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "the lock holds up threads, not tasks")]
async fn one_tenants_slow_names_take_only_its_share() {
    let (resolver, script) = scripted();
    let closed = script.gate.write();
    abandon_slow_names(&resolver, "noisy", 2 * IN_ALL);
    assert_eq!(running(&resolver), FOR_A_TENANT);

    // The noisy tenant's place in the queue for a name must not hold up another's look-up of it.
    let mut queued = Box::pin(resolver.resolve("shared", "noisy"));
    assert!(queued.as_mut().now_or_never().is_none());
    timeout(PATIENCE, resolver.resolve("shared", "quiet")).await.unwrap().unwrap();

    drop(closed);
    timeout(PATIENCE, queued).await.unwrap().unwrap();
}

#[tokio::test]
async fn the_look_ups_of_all_tenants_are_bounded() {
    let (resolver, script) = scripted();
    let _closed = script.gate.write();
    for tenant in 0..2 * IN_ALL / FOR_A_TENANT {
        abandon_slow_names(&resolver, &tenant.to_string(), FOR_A_TENANT);
    }
    assert_eq!(running(&resolver), IN_ALL);
}

#[tokio::test]
async fn attempts_that_need_one_name_share_its_look_up() {
    let (resolver, script) = scripted();
    let closed = script.gate.write();
    let attempts = join_all((0..20).map(|_| resolver.resolve("slow", "acme")));
    let (answers, ()) = tokio::join!(biased; attempts, async move { drop(closed) });
    assert!(answers.iter().all(Result::is_ok));
    assert_eq!(script.calls.load(SeqCst), 1);
}

#[tokio::test]
async fn an_answer_is_kept_until_it_expires_or_is_forgotten_and_a_failure_is_not_kept() {
    let (resolver, script) = scripted();
    let asks = async |host| {
        let before = script.calls.load(SeqCst);
        let _ = resolver.resolve(host, "acme").await;
        script.calls.load(SeqCst) > before
    };
    assert!(asks("failing").await && asks("failing").await);

    let started = Instant::now();
    assert!(asks("found").await);
    assert!(!asks("found").await || started.elapsed() >= KEEP_ADDRESSES);
    resolver.forget("found");
    assert!(asks("found").await && asks("missing").await);

    sleep(Duration::from_secs(5)).await;
    assert!(asks("found").await && asks("missing").await);
}

#[test]
fn expired_names_do_not_pile_up() {
    let mut names = Names::default();
    for number in 0..1000 {
        let expired = Entry::Known { addresses: Vec::new(), until: Instant::now() };
        names.insert(&number.to_string(), expired);
    }
    assert_eq!(names.entries.len(), 1);
}
