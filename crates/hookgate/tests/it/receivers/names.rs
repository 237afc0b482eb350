//! Host names, through the C library and name servers of the tests' own.

use std::{
    collections::HashSet,
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;

use super::name_server::{Family, LOOPBACK, Says, serve, with_resolv_conf};
use crate::support::*;

const ONE_SERVER: &str = "nameserver 127.0.0.1\n";

/// A server on SQLite, since PostgreSQL is outside the namespace, and a receiver on 127.0.0.1.
struct Site {
    server: Server,
    receiver: Receiver,
}

impl Site {
    fn new() -> Self {
        Self { server: Install::sqlite().start(&["--dev"]), receiver: Receiver::answering(200) }
    }

    fn url(&self, host: &str) -> String {
        self.receiver.url.replace("127.0.0.1", host)
    }

    /// The error of one attempt to `host`, or `delivered`.
    fn try_host(&self, host: &str) -> String {
        let id = self.server.endpoint(&self.url(host), json!({"timeout_seconds": 50}));
        let attempt = self.server.call(&format!("POST /endpoints/{id}/test")).expect(200);
        attempt["error"].as_str().unwrap_or("delivered").to_owned()
    }
}

/// Answers `before` until the switch that it returns is set, and with 127.0.0.1 from then on.
fn serve_changing(before: Says) -> Arc<AtomicBool> {
    let switch = Arc::new(AtomicBool::new(false));
    let changed = switch.clone();
    serve("127.0.0.1", move |_, _| if changed.load(SeqCst) { LOOPBACK } else { before });
    switch
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn a_name_that_comes_back_is_reached_within_five_seconds() {
    with_resolv_conf(ONE_SERVER, || {
        let (back, site) = (serve_changing(Says::NoSuchName), Site::new());
        assert!(site.try_host("app.example.com").ends_with("has no address"));
        back.store(true, SeqCst);
        thread::sleep(Duration::from_secs(5));
        assert_eq!(site.try_host("app.example.com"), "delivered");
    });
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn a_name_is_looked_up_again_when_its_address_refuses() {
    with_resolv_conf(ONE_SERVER, || {
        let (moved, site) =
            (serve_changing(Says::Address(Ipv4Addr::new(127, 0, 0, 2))), Site::new());
        assert_eq!(site.try_host("app.example.com"), "connection refused");
        moved.store(true, SeqCst);
        assert_eq!(site.try_host("app.example.com"), "delivered");
    });
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn name_servers_are_asked_in_order() {
    with_resolv_conf("nameserver 127.0.0.1\nnameserver 127.0.0.2\noptions timeout:30\n", || {
        serve("127.0.0.1", |_, _| {
            thread::sleep(Duration::from_millis(100));
            LOOPBACK
        });
        serve("127.0.0.2", |_, _| Says::NoSuchName);
        let site = Site::new();
        for number in 0..5 {
            assert_eq!(site.try_host(&format!("app{number}.corp.example.com")), "delivered");
        }
    });
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn the_search_list_follows_ndots_and_goes_on_past_a_failure() {
    let kubernetes = "nameserver 127.0.0.1\nsearch broken.lan svc.cluster.lan\noptions ndots:5\n";
    with_resolv_conf(kubernetes, || {
        serve("127.0.0.1", |name, _| match name {
            "app.shop.svc.cluster.lan" | "app.svc.cluster.lan" | "hooks.example.com" => LOOPBACK,
            "app.shop" => Says::Address(Ipv4Addr::new(127, 0, 0, 2)),
            _ if name.ends_with(".broken.lan") => Says::Failure,
            _ => Says::NoSuchName,
        });
        let site = Site::new();
        for host in ["app.shop", "app", "hooks.example.com", "localhost", "app.localhost"] {
            assert_eq!(site.try_host(host), "delivered", "{host}");
        }
        assert_eq!(site.try_host("app.shop."), "connection refused");
    });
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn a_missing_name_is_told_from_a_failure_in_either_family() {
    with_resolv_conf("nameserver 127.0.0.1\nsearch corp.lan\n", || {
        serve("127.0.0.1", |name, family| match (name, family) {
            ("down.lan", _) | ("no-a.lan", Family::V4) => Says::Failure,
            ("no-aaaa.lan" | "only_a.lan", Family::V6) => Says::Failure,
            ("only_a.lan", Family::V4) => LOOPBACK,
            ("empty.lan" | "no-a.lan" | "no-aaaa.lan", _) => Says::NoRecords,
            _ => Says::NoSuchName,
        });
        let site = Site::new();
        for host in ["missing.lan", "empty.lan", &"x".repeat(64)] {
            assert_eq!(
                site.try_host(host),
                format!("Blocked SSRF destination: {host} has no address")
            );
        }
        for host in ["down.lan", "no-a.lan", "no-aaaa.lan"] {
            assert_eq!(
                site.try_host(host),
                "DNS: the name server failed or did not answer",
                "{host}"
            );
        }
        assert_eq!(site.try_host("only_a.lan"), "delivered");
    });
}

#[test]
#[ignore = "needs unshare, ip and the right to make namespaces"]
fn one_tenants_slow_names_do_not_hold_up_anothers() {
    const SHARE: usize = 64;
    with_resolv_conf("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n", || {
        let slow_names = Arc::new(Mutex::new(HashSet::new()));
        let asked = slow_names.clone();
        serve("127.0.0.1", move |name, _| {
            if !name.starts_with("slow") {
                return LOOPBACK;
            }
            asked.lock().insert(name.to_owned());
            Says::Nothing
        });
        let site = Site::new();
        let noisy = site.server.new_tenant("noisy");
        for number in 0..SHARE + 10 {
            let fields = json!({"timeout_seconds": 0.5, "retry": retry(1, 1.0)});
            noisy.endpoint(&site.url(&format!("slow{number}.lan")), fields);
        }
        noisy.publish("invoice.paid", json!({}));
        noisy.await_list("/dead-letters", SHARE + 10);
        wait_until("the share is used up", || slow_names.lock().len() >= SHARE);

        assert_eq!(site.try_host("quick.lan"), "delivered");
        assert_eq!(slow_names.lock().len(), SHARE);
    });
}
