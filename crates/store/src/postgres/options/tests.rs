use super::*;

#[track_caller]
fn read(url: &str) -> Options {
    Options::from_url(url).unwrap_or_else(|refusal| panic!("{url}: {refusal}"))
}

#[track_caller]
fn refusal(url: &str) -> String {
    Options::from_url(url).err().unwrap_or_else(|| panic!("{url} was taken"))
}

#[test]
fn credentials_and_the_database_are_found_whatever_they_hold() {
    for (url, user, password, database) in [
        ("postgres://ann:a?b@db/app", "ann", "a?b", "app"),
        ("postgres://ann:a?b=c&d#e:f+g@db/app?sslmode=disable", "ann", "a?b=c&d#e:f+g", "app"),
        ("postgres://ann:a/b@db/app", "ann", "a/b", "app"),
        (" PostgreSQL://a%40b:%2F%3F%25@db/my%20app\r\n", "a@b", "/?%", "my app"),
        ("postgres://db:5432/app?user=a@b&password=c@d", "a@b", "c@d", "app"),
        ("postgres://db/a@b?user=ann&password=c=", "ann", "c=", "a@b"),
        ("postgres://bob:old@db/old?user=ann&password=new&dbname=app&", "ann", "new", "app"),
    ] {
        let config = read(url).config;
        assert_eq!(
            (config.get_user(), config.get_password(), config.get_dbname()),
            (Some(user), Some(password.as_bytes()), Some(database)),
            "{url}"
        );
    }
    assert_eq!(read("postgres://ann:%E9@db").config.get_password(), Some(&[0xe9][..]));
}

#[test]
fn hosts_get_their_ports_and_addresses() {
    for (url, expected) in [
        ("postgres://a,b:1,[::1],[::2]:2/app", "a:5432 b:1 ::1:5432 ::2:2"),
        ("postgres:///app?host=a,b", "a:5432 b:5432"),
        ("postgres:///app?host=a,%20b&port=1", "a:1 b:1"),
        ("postgres://?host=a,b&port=,2", "a:5432 b:2"),
        ("postgres://a,b/app?host=c", "c:5432"),
        ("postgres://a:1/app?port=2", "a:2"),
        ("postgres://a:/app", "a:5432"),
        ("postgres://a,b/app?hostaddr=127.0.0.2,", "a=127.0.0.2:5432 b:5432"),
        ("postgres:///app?hostaddr=::1", "::1=::1:5432"),
        ("postgres://%2Frun%2Fpg:1/app", "/run/pg:1"),
        ("postgres://ann@/app", "/var/run/postgresql:5432"),
    ] {
        let describe = |Host { name, address, port }: &Host| match address {
            Some(address) => format!("{name}={address}:{port}"),
            None => format!("{name}:{port}"),
        };
        assert_eq!(Vec::from_iter(read(url).hosts.iter().map(describe)).join(" "), expected);
    }
}

#[test]
fn honoured_parameters_reach_the_driver() {
    let Options { config, connect_timeout, tls, .. } = read(
        "postgres://db?connect_timeout=2&keepalives=0&keepalives_idle=7&keepalives_interval=8\
         &keepalives_count=9&tcp_user_timeout=1500&options=-c%20jit%3Doff&sslsni=0&ssl=true\
         &fallback_application_name=spare&Channel_Binding=REQUIRE&sslnegotiation=direct\
         &sslcertmode=disable&sslcert=missing&sslkey=missing",
    );
    let mut expected = Config::new();
    expected
        .keepalives(false)
        .keepalives_idle(Duration::from_secs(7))
        .keepalives_interval(Duration::from_secs(8))
        .keepalives_retries(9)
        .tcp_user_timeout(Duration::from_millis(1500))
        .options("-c jit=off")
        .application_name("spare")
        .ssl_mode(tokio_postgres::config::SslMode::Require)
        .channel_binding(ChannelBinding::Require)
        .ssl_negotiation(SslNegotiation::Direct)
        .target_session_attrs(TargetSessionAttrs::ReadWrite);
    assert_eq!(config, expected);
    assert_eq!((connect_timeout.as_secs(), tls.enable_sni), (2, false));
    assert_eq!(tls.alpn_protocols, [b"postgresql"]);
}

#[test]
fn harmless_parameters_change_nothing() {
    let plain = read("postgres://ann:hush@db").config;
    for parameter in "client_encoding=LATIN1 connect_timeout=0 gssdelegation=1 gssencmode=disable \
         gssencmode=prefer gsslib=gssapi krbsrvname=postgres load_balance_hosts=random \
         max_protocol_version=latest min_protocol_version=3.0 passfile=/none replication=off \
         requiressl=0 ssl_max_protocol_version=TLSv1.3 ssl_min_protocol_version=TLSv1.2 \
         sslcertmode=allow sslcompression=0 sslcrl= sslkeylogfile=/none sslmode= sslpassword=x \
         target_session_attrs=any target_session_attrs=primary target_session_attrs=prefer-standby"
        .split_whitespace()
    {
        assert_eq!(read(&format!("postgres://ann:hush@db?{parameter}")).config, plain);
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_its_name() {
    for parameter in "channel_binding=x connect_timeout=soon gssencmode=require hostaddr=db \
         hostaddr=::1,::2 keepalives_count=99999999999 min_protocol_version=3.2 oauth_client_id=x \
         oauth_client_secret=x oauth_issuer=x oauth_scope=x passfile=x pgbouncer=true port=1,2 \
         port=65536 replication=database require_auth=md5 requirepeer=x scram_client_key=x \
         scram_server_key=x service=x servicefile=x ssl_max_protocol_version=TLSv1.2 \
         ssl_min_protocol_version=TLSv1.3 sslcertmode=require sslcrl=x sslcrldir=x sslmode=x \
         sslnegotiation=x target_session_attrs=read-only target_session_attrs=standby"
        .split_whitespace()
    {
        let refusal = refusal(&format!("postgres://db?{parameter}"));
        assert!(refusal.contains(parameter.split('=').next().unwrap()), "{refusal}");
    }
}

#[test]
fn no_refusal_quotes_a_piece_of_the_password() {
    for url in [
        "host=db password=hush",
        "mysql://ann:hush@db",
        "postgres://ann:hush",
        "postgres://ann:hush@hush@db/app",
        "postgres://ann:hush@[hush/app",
        "postgres://ann:hush/hush?hush@db/app",
        "postgres://ann:1/hush?hush=hush@db/app",
        "postgres://ann:hush@hush?hush=hush@db/app",
        "postgres://db?password=hush&hush",
        "postgres://db?password=hush&hush=hush",
        "postgres://ann:hush@db?sslmode=hush",
    ] {
        assert!(!refusal(url).contains("hush"), "{url}");
    }
}
