//! The system resolver against a name server of the test's own, on loopback.

use std::net::Ipv6Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::net::UdpSocket;

use super::*;

#[derive(Clone, Copy)]
enum Answer {
    Address,
    NoRecords,
    NoSuchName,
    Failure,
    Silence,
}
use Answer::*;

/// Answers A and AAAA as given for names under the search domain `corp.test`, and for the rest.
/// Also gives the number of queries.
async fn resolver(searched: [Answer; 2], plain: [Answer; 2]) -> (SystemResolver, Arc<AtomicUsize>) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let mut server = NameServerConfig::udp(Ipv4Addr::LOCALHOST.into());
    server.connections[0].port = socket.local_addr().unwrap().port();
    let queries = Arc::new(AtomicUsize::new(0));
    let count = queries.clone();
    tokio::spawn(async move {
        let mut buffer = [0; 512];
        while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
            count.fetch_add(1, Relaxed);
            let query = &buffer[..length];
            let is_searched = query.windows(4).any(|label| label == b"corp");
            if let Some(reply) = reply(query, if is_searched { searched } else { plain }) {
                socket.send_to(&reply, peer).await.unwrap();
            }
        }
    });

    let mut config = ResolverConfig::from_name_servers(vec![server]);
    config.add_search("corp.test.".parse().unwrap());
    let mut options = ResolverOpts::default();
    options.timeout = Duration::from_secs(60);
    let mut hosts = Hosts::default();
    hosts.read_hosts_conf(&b"127.0.0.7 pinned.test\n"[..]).unwrap();
    (SystemResolver::new(config, options, hosts).unwrap(), queries)
}

fn reply(query: &[u8], [a, aaaa]: [Answer; 2]) -> Option<Vec<u8>> {
    let name_end = 12 + query[12..].iter().position(|&byte| byte == 0)?;
    let (question, type_and_class) = (&query[12..name_end + 5], &query[name_end + 1..name_end + 5]);
    let (answer, address) = match type_and_class[1] {
        1 => (a, Ipv4Addr::LOCALHOST.octets().to_vec()),
        _ => (aaaa, Ipv6Addr::LOCALHOST.octets().to_vec()),
    };
    let (code, records) = match answer {
        Address => (0, 1),
        NoRecords => (0, 0),
        Failure => (2, 0),
        NoSuchName => (3, 0),
        Silence => return None,
    };
    let header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, records, 0, 0, 0, 0];
    let ttl_and_length = [0, 0, 1, 0, 0, address.len() as u8];
    let record = [&[0xc0, 12], type_and_class, &ttl_and_length, &address].concat();
    Some([&header, question, &record.repeat(records.into())].concat())
}

async fn resolve(resolver: &SystemResolver, host: &str) -> String {
    resolver.resolve(host).await.map_or("failed".into(), |found| format!("{found:?}"))
}

#[tokio::test]
async fn a_missing_name_is_told_from_a_failure_in_either_family() {
    let cases = [
        ([Address, Address], "[127.0.0.1, ::1]"),
        ([Address, Failure], "[127.0.0.1]"),
        ([Address, Silence], "[127.0.0.1]"),
        ([Failure, Address], "[::1]"),
        ([NoRecords, Address], "[::1]"),
        ([NoSuchName, NoSuchName], "[]"),
        ([NoRecords, NoRecords], "[]"),
        ([Failure, NoRecords], "failed"),
        ([NoRecords, Failure], "failed"),
        ([Failure, Failure], "failed"),
    ];
    for (number, (answers, expected)) in cases.into_iter().enumerate() {
        // That the name is missing under the search domain must not hide a failure.
        let (resolver, _) = resolver([NoSuchName; 2], answers).await;
        assert_eq!(resolve(&resolver, "my_app.test").await, expected, "case {number}");
    }
}

#[tokio::test]
async fn search_domains_apply_unless_the_name_ends_in_a_dot() {
    let (resolver, _) = resolver([Address, NoRecords], [NoSuchName; 2]).await;
    assert_eq!(resolve(&resolver, "app").await, "[127.0.0.1]");
    assert_eq!(resolve(&resolver, "app.test").await, "[127.0.0.1]");
    assert_eq!(resolve(&resolver, "app.test.").await, "[]");
}

#[tokio::test]
async fn the_hosts_file_and_the_cache_spare_the_server() {
    let (resolver, queries) = resolver([NoSuchName; 2], [Address; 2]).await;
    assert_eq!(resolve(&resolver, "pinned.test").await, "[127.0.0.7]");
    assert_eq!(resolve(&resolver, &"x".repeat(64)).await, "[]");
    assert_eq!(queries.load(Relaxed), 0);

    for _ in 0..20 {
        assert_eq!(resolve(&resolver, "app.test").await, "[127.0.0.1, ::1]");
    }
    // Two, and any that a slow machine made the resolver repeat.
    assert!(queries.load(Relaxed) < 20);
}
