//! Name servers of a test's own, and a network in which the C library can reach no others.

use std::{
    env, fs,
    net::{Ipv4Addr, UdpSocket},
    process::Command,
    thread,
};

/// Runs the calling test again in mount and network namespaces of its own, where it runs `test`.
/// They have only loopback, and this `resolv.conf`.
pub fn with_resolv_conf(resolv_conf: &str, test: impl FnOnce()) {
    const INSIDE: &str = "IN_OWN_NAMESPACES";
    // nscd's socket would be a way out to the machine's name servers.
    const SET_UP: &str = r#"
        ip link set lo up
        mount --bind "$0/resolv.conf" /etc/resolv.conf
        mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf
        if [ -d /var/run/nscd ]; then mount -t tmpfs none /var/run/nscd; fi
        exec "$@""#;
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("resolv.conf"), resolv_conf).unwrap();
    fs::write(folder.path().join("nsswitch.conf"), "hosts: files dns\n").unwrap();
    let output = Command::new("unshare")
        .args(["--map-root-user", "--mount", "--net", "sh", "-ec", SET_UP])
        .args([folder.path(), &env::current_exe().unwrap()])
        .args(["--exact", thread::current().name().unwrap(), "--include-ignored"])
        .env(INSIDE, "1")
        .output()
        .expect("unshare is installed");
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    V4,
    V6,
}

#[derive(Clone, Copy)]
pub enum Says {
    /// With a TTL of 600 s. A query for IPv6 gets no records.
    Address(Ipv4Addr),
    NoRecords,
    /// With a negative TTL of a day.
    NoSuchName,
    Failure,
    Nothing,
}

pub const LOOPBACK: Says = Says::Address(Ipv4Addr::LOCALHOST);

/// Answers on port 53 of `address` for the rest of the process. The script may take its time.
pub fn serve(address: &str, script: impl Fn(&str, Family) -> Says + Send + 'static) {
    let socket = UdpSocket::bind((address, 53)).unwrap();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, peer)) = socket.recv_from(&mut query) {
            let (name, question) = question(&query);
            let family = if question.ends_with(&A_IN) { Family::V4 } else { Family::V6 };
            if let Some(reply) = reply(&query[..2], question, family, script(&name, family)) {
                socket.send_to(&reply, peer).unwrap();
            }
        }
    });
}

/// The type and class of an IPv4 address.
const A_IN: [u8; 4] = [0, 1, 0, 1];

/// The name that is asked for, and the bytes of the question.
fn question(query: &[u8]) -> (String, &[u8]) {
    let (mut labels, mut at) = (Vec::new(), 12);
    while let length @ 1.. = usize::from(query[at]) {
        labels.push(String::from_utf8_lossy(&query[at + 1..][..length]).to_lowercase());
        at += 1 + length;
    }
    (labels.join("."), &query[12..at + 5])
}

fn reply(id: &[u8], question: &[u8], family: Family, says: Says) -> Option<Vec<u8>> {
    const THE_QUESTIONS_NAME: [u8; 2] = [0xc0, 12];
    const ROOT_SOA_IN: [u8; 5] = [0, 0, 6, 0, 1];
    let (ten_minutes, day) = (600u32.to_be_bytes(), 86_400u32.to_be_bytes());
    let (code, [answers, authorities], record) = match says {
        Says::Address(ip) if family == Family::V4 => (
            0,
            [1, 0],
            [&THE_QUESTIONS_NAME[..], &A_IN, &ten_minutes, &[0, 4], &ip.octets()].concat(),
        ),
        Says::Address(_) | Says::NoRecords => (0, [0, 0], Vec::new()),
        Says::NoSuchName => {
            (3, [0, 1], [&ROOT_SOA_IN[..], &day, &[0, 22, 0, 0], &day.repeat(5)].concat())
        }
        Says::Failure => (2, [0, 0], Vec::new()),
        Says::Nothing => return None,
    };
    let header = [0x81, 0x80 | code, 0, 1, 0, answers, 0, authorities, 0, 0];
    Some([id, &header, question, &record].concat())
}
