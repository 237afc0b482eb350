//! The database's URL: its forms, signing in and TLS.

use std::{fs, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{
    postgres::{Postgres, programs},
    *,
};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_hold_all_text_is_refused() {
    let trials = Trials::new();
    let latin = "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0";
    trials.cluster.database().sql(latin).unwrap();
    trials.is_refused("127.0.0.1", "dbname=latin", "encoding is UTF8");
}

fn certificate(name: &str, is_ca: IsCa) -> CertificateParams {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = is_ca;
    params
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let params = certificate(name, IsCa::Ca(BasicConstraints::Unconstrained));
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issue(name: &str, authority: &CertifiedIssuer<KeyPair>) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    let signed = certificate(name, IsCa::NoCa).signed_by(&key, authority).unwrap();
    (signed.pem(), key.serialize_pem())
}

/// Starts nodes with one URL after another.
struct Trials {
    cluster: Cluster,
    postgres: Postgres,
}

impl Trials {
    fn new() -> Self {
        let postgres = Postgres::create();
        postgres.start("");
        let cluster = Cluster::on(Database::create_on(&postgres.url()), ENDLESS);
        Self { cluster, postgres }
    }

    fn restart_with_tls(&self, (certificate, key): (String, String), settings: &str) {
        self.postgres.stop("fast");
        self.postgres.write("server.crt", &certificate);
        self.postgres.write("server.key", &key);
        self.postgres.start(&format!("ssl = on\n{settings}"));
    }

    /// In the nodes' working folder.
    fn write(&self, name: &str, content: &str) {
        fs::write(self.cluster.install.path(name), content).unwrap();
    }

    fn url(&self, host: &str, query: &str) -> String {
        format!("{}?{query}", self.cluster.database().url.replace("127.0.0.1", host))
    }

    #[track_caller]
    fn is_encrypted(&self, host: &str, query: &str) -> bool {
        let name = fastrand::u64(..);
        let url = self.url(host, &format!("{query}&application_name={name}"));
        let node = self.cluster.start_node(&url);
        node.publish("invoice.paid", json!({}));
        let encrypted = self.cluster.database().sql(&format!(
            "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
             WHERE application_name = '{name}'"
        ));
        encrypted.unwrap() == ["t"]
    }

    #[track_caller]
    fn is_refused(&self, host: &str, query: &str, words: &str) {
        let refusal = self.cluster.install.refusal(&["--database-url", &self.url(host, query)]);
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sslmode_checks_as_much_as_it_does_in_libpq() {
    let trials = Trials::new();
    let (named, unnamed) = ("localhost", "127.0.0.1");
    assert!(!trials.is_encrypted(named, "sslmode=prefer"));
    trials.is_refused(named, "sslmode=require", "does not support TLS");

    let ours = authority("ours");
    trials.write("ours.pem", &ours.pem());
    trials.write("other.pem", &authority("other").pem());
    trials.write("empty.pem", "");
    trials.restart_with_tls(issue(named, &ours), "");
    assert!(!trials.is_encrypted(named, "sslmode=disable"));
    for (host, query) in [
        (unnamed, ""),
        (unnamed, "sslmode=prefer"),
        (unnamed, "sslmode=require"),
        (unnamed, "sslmode=verify-ca&sslrootcert=ours.pem"),
        (named, "sslmode=verify-full&sslrootcert=ours.pem"),
    ] {
        assert!(trials.is_encrypted(host, query), "{query}");
    }
    for (host, query, words) in [
        (unnamed, "sslmode=verify-full&sslrootcert=ours.pem", "not valid for name"),
        (named, "sslmode=verify-full&sslrootcert=other.pem", "UnknownIssuer"),
        (named, "sslmode=verify-ca&sslrootcert=other.pem", "UnknownIssuer"),
        (named, "sslmode=require&sslrootcert=other.pem", "UnknownIssuer"),
        (named, "sslmode=verify-full", "UnknownIssuer"),
        (named, "sslrootcert=system", "UnknownIssuer"),
        (named, "sslmode=verify-ca", "needs sslrootcert"),
        (named, "sslmode=require&sslrootcert=system", "verify-full"),
        (named, "sslmode=verify-ca&sslrootcert=missing.pem", "sslrootcert cannot be read"),
        (named, "sslmode=verify-ca&sslrootcert=empty.pem", "holds no certificate"),
        (named, "sslmode=always", "sslmode must be"),
    ] {
        trials.is_refused(host, query, words);
    }

    // As `openssl req -x509` makes it: the server's certificate is its own authority.
    let own = authority(named);
    trials.write("own.pem", &own.pem());
    trials.restart_with_tls((own.pem(), own.key().serialize_pem()), "");
    assert!(trials.is_encrypted(named, "sslmode=verify-full&sslrootcert=own.pem"));
    trials.is_refused(unnamed, "sslmode=verify-full&sslrootcert=own.pem", "not valid for name");
    trials.is_refused(named, "sslmode=verify-ca&sslrootcert=ours.pem", "certificate");

    let mut expired = certificate(named, IsCa::Ca(BasicConstraints::Unconstrained));
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = expired.self_signed(own.key()).unwrap().pem();
    trials.write("own.pem", &expired);
    trials.restart_with_tls((expired, own.key().serialize_pem()), "");
    trials.is_refused(named, "sslmode=verify-full&sslrootcert=own.pem", "expired");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_signs_in_by_password_by_certificate_or_over_a_unix_socket() {
    let trials = Trials::new();
    let roles =
        "CREATE ROLE certified LOGIN SUPERUSER; CREATE ROLE keyed LOGIN SUPERUSER PASSWORD 'p?s/s'";
    trials.cluster.database().sql(roles).unwrap();
    let ours = authority("ours");
    let (certificate, key) = issue("certified", &ours);
    trials.write("client.crt", &certificate);
    trials.write("client.key", &key);
    trials.postgres.write("ours.pem", &ours.pem());
    let rules =
        "hostssl all certified 127.0.0.1/32 cert\nhostssl all keyed 127.0.0.1/32 scram-sha-256
                 host all postgres 127.0.0.1/32 trust\nlocal all all trust";
    trials.postgres.write("pg_hba.conf", rules);
    trials.restart_with_tls(issue("localhost", &ours), "ssl_ca_file = 'ours.pem'");

    let host = "127.0.0.1";
    assert!(trials.is_encrypted(host, "user=certified&sslcert=client.crt&sslkey=client.key"));
    trials.is_refused(host, "user=certified", "client certificate");
    assert!(trials.is_encrypted(host, "user=keyed&password=p%3Fs%2Fs&channel_binding=require"));
    trials.is_refused(host, "user=keyed&password=wrong", "password authentication failed");
    let socket = trials.postgres.folder().to_str().unwrap().replace('/', "%2F");
    assert!(!trials.is_encrypted(&socket, ""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn urls_that_psql_takes_reach_the_database() {
    let Trials { cluster, postgres } = Trials::new();
    postgres.sql("CREATE ROLE keyed LOGIN SUPERUSER PASSWORD 'hush?a=b&c'");
    let rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256
                 local all all scram-sha-256";
    postgres.stop("fast");
    postgres.write("pg_hba.conf", rules);
    postgres.start("");

    let (port, folder) = (postgres.port, postgres.folder().display());
    for rest in [
        format!("127.0.0.1:{port}/postgres"),
        format!("127.0.0.1:{port}/postgres?target_session_attrs=primary&keepalives_count=2"),
        format!("127.0.0.1:{port}/postgres?gssencmode=disable&client_encoding=LATIN1"),
        format!("/postgres?host={folder}/none,localhost&port={port}"),
        format!("/postgres?hostaddr=127.0.0.1&port={port}"),
        format!("db.invalid:{port}/postgres?hostaddr=127.0.0.1"),
        format!("/postgres?host={folder}&port={port}&sslmode=require"),
    ] {
        let url = format!("postgres://keyed:hush?a=b&c@{rest}");
        let psql = Command::new(programs().join("psql")).args(["-Xwc", "SELECT", &url]).output();
        assert!(psql.as_ref().unwrap().status.success(), "{url}: {psql:?}");
        let node = cluster.start_node(&url);
        let id = text(&node.publish("invoice.paid", json!("Zoë 🙂"))["id"]);
        assert_eq!(node.get(&format!("/messages/{id}")).expect(200)["data"], "Zoë 🙂");
    }
    for (rest, words) in [
        ("keyed:hush@127.0.0.1:PORT/postgres", "password authentication failed"),
        ("keyed:hush@127.0.0.1:PORT/postgres?gssencmode=require", "gssencmode"),
        ("keyed:hush@hush@127.0.0.1:PORT/postgres", "%40"),
    ] {
        let url = format!("postgres://{}", rest.replace("PORT", &port.to_string()));
        let refusal = cluster.install.refusal(&["--database-url", &url]);
        assert!(refusal.contains(words) && !refusal.contains("hush"), "{refusal}");
    }
}
