use hookgate_webhook::Destination;

use crate::support::awkward_text;

fn parse(url: &str) -> Destination {
    Destination::parse(url).unwrap()
}

#[test]
fn credentials_are_kept_apart_from_the_url() {
    let destination = parse(" HTTPS://ann:p%40ss@A.test:443/in?a=1#part\r\n");
    assert_eq!(destination.url(), "https://a.test/in?a=1#part");
    assert_eq!(destination.credentials(), Some("ann:p%40ss"));
    assert_eq!(destination.with_credentials(None).credentials(), None);
    assert_eq!(parse("https://token@a.test").credentials(), Some("token"));
    assert_eq!(parse("https://:pass@a.test").credentials(), Some(":pass"));
    assert_eq!(parse("https://a.test/@me").credentials(), None);
}

#[test]
fn a_query_is_appended_as_it_came_as_far_as_a_url_allows() {
    let cases = [
        ("/in", "a=1", "/in?a=1"),
        ("/in?", "a=1", "/in?a=1"),
        ("/in?k=v", "", "/in?k=v"),
        ("/in?k='v'#part", "q='a+b'&l[]=%2f&&%zz?", "/in?k='v'&q='a+b'&l[]=%2f&&%zz?#part"),
        ("/in", "q='<é> \"#\r\n", "/in?q='%3C%C3%A9%3E%20%22%23%0D%0A"),
    ];
    for (own, query, expected) in cases {
        let extended = parse(&format!("https://ann:pw@a.test{own}")).with_query(query).unwrap();
        assert_eq!(extended.url(), format!("https://a.test{expected}"));
        assert_eq!(extended.credentials(), Some("ann:pw"));
    }
    assert!(parse("https://a.test/").with_query(&"x".repeat(70_000)).is_none());
}

#[test]
fn an_origin_is_scheme_host_and_port() {
    let origin = parse("https://a.test/one");
    assert!(origin.same_origin(&parse("https://ann:pw@A.TEST:443/two?x")));
    for other in
        ["http://a.test:443/", "https://b.test/", "https://a.test:444/", "ftp://a.test:443/"]
    {
        assert!(!origin.same_origin(&parse(other)), "{other}");
    }
}

#[test]
fn a_bad_url_is_refused_with_a_cause_and_without_its_password() {
    let long = format!("https://a.test/{}", "x".repeat(70_000));
    let cases = [
        ("a.test/in", "https://"),
        ("", "https://"),
        ("https://ann:hunter2@", "host"),
        ("https://ann:hunter2@a.test:99999/", "port"),
        (&long, "too long"),
    ];
    for (url, cause) in cases {
        let error = Destination::parse(url).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_stored_url_parses_to_itself() {
    let mut rng = fastrand::Rng::with_seed(4);
    let starts =
        ["https://", "https://a.test", "http://u:p@a.test/", "https://a.test/?", "ftp://a.test/"];
    let pieces =
        ["?", "#", "@", ":", "'", "<", "|", "[", "]", "^", "`", "{", "%2F", "..", "/", "a"];
    let mut accepted = 0;
    for _ in 0..5_000 {
        let mut url = rng.choice(starts).unwrap().to_owned();
        url.extend((0..rng.usize(..6)).map(|_| rng.choice(pieces).unwrap()));
        url += &if rng.bool() { awkward_text(&mut rng) } else { String::new() };
        if let Ok(destination) = Destination::parse(&url) {
            let again = parse(destination.url());
            assert_eq!((again.url(), again.credentials()), (destination.url(), None), "{url:?}");
            accepted += 1;
        }
    }
    assert!(accepted > 3_000, "{accepted}");
}
