//! Whatever a receiver may answer.

use std::time::{Duration, SystemTime};

use hookgate_webhook::{jiff::Timestamp, *};

use crate::support::*;

async fn answer(act: Act) -> Attempt {
    let receiver = Receiver::start([act]).await;
    let attempt = post(&on_loopback().build().unwrap(), &receiver.url()).await;
    assert_eq!(receiver.counts(), (1, 1));
    attempt
}

fn ok_with(headers: &[u8], body: &[u8]) -> Act {
    let length = format!("Content-Length: {}\r\n\r\n", body.len());
    Act::say([b"HTTP/1.1 200 OK\r\n", headers, length.as_bytes(), body].concat())
}

#[tokio::test]
async fn a_200_succeeds_once_with_a_short_excerpt_whatever_comes_with_it() {
    let cases: [(Act, &[u8]); 9] = [
        (Act::EndlessBody, &[b'x'; 4096]),
        (ok_with(b"", &vec![b'y'; 8 << 20]), &[b'y'; 4096]),
        (ok_with(b"Content-Encoding: gzip\r\n", b"\x1f\x8b\x08\0"), b"\x1f\x8b\x08\0"),
        (ok_with(b"", b"\xff\xfe\0"), b"\xff\xfe\0"),
        (
            ok_with(
                b"X-Name: Ren\xe9\r\nX-\xc3\xa9: 1\r\nSpaced : 1\r\nFolded: a\r\n b\r\n",
                b"ok",
            ),
            b"ok",
        ),
        (ok_with(&b"Set-Cookie: a=b\r\n".repeat(150), b"ok"), b"ok"),
        (Act::say(format!("HTTP/1.1 100 Continue\r\n\r\n{OK}")), b"ok"),
        (Act::SayAndClose("HTTP/1.0 200 OK\n\nuntil close"), b"until close"),
        (Act::SayAndClose("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ncut"), b"cut"),
    ];
    for (number, (act, excerpt)) in cases.into_iter().enumerate() {
        let attempt = answer(act).await;
        assert_eq!((attempt.error, attempt.http_status), (None, Some(200)), "case {number}");
        assert_eq!(attempt.response, excerpt, "case {number}");
    }
}

#[tokio::test]
async fn a_reply_past_the_read_limit_costs_its_connection() {
    let receiver = Receiver::start([ok_with(b"", b"123456"), ok_with(b"", b"123456789")]).await;
    let sender = on_loopback().reply_limits(3, 8).build().unwrap();
    for _ in 0..3 {
        assert_eq!(post(&sender, &receiver.url()).await.response, "123");
    }
    assert_eq!(receiver.counts(), (2, 3));
}

#[tokio::test]
async fn a_redirect_is_shown_and_not_followed() {
    let elsewhere = Receiver::ok().await;
    let reply =
        format!("HTTP/1.1 307 Go\r\nLocation: {}\r\nContent-Length: 0\r\n\r\n", elsewhere.url());
    let attempt = answer(Act::say(reply)).await;
    assert_eq!((attempt.outcome, attempt.http_status), (Outcome::Retryable, Some(307)));
    assert_eq!((attempt.location, elsewhere.counts()), (Some(elsewhere.url()), (0, 0)));

    let long = format!("/{}", "é".repeat(5000));
    let reply = format!("HTTP/1.1 302 Go\r\nLocation: {long}\r\nContent-Length: 0\r\n\r\n");
    assert_eq!(answer(Act::say(reply)).await.location.unwrap(), long[..2047]);
    assert_eq!(answer(ok_with(b"Location: /made\r\n", b"")).await.location, None);
}

#[tokio::test]
async fn silence_and_garbage_are_transport_failures_that_say_so() {
    for (reply, error) in [
        ("", "the connection closed before a reply"),
        ("220 mail\r\n", "the reply is not valid HTTP"),
    ] {
        let attempt = answer(Act::SayAndClose(reply)).await;
        assert_eq!((attempt.outcome, attempt.http_status), (Outcome::Retryable, None));
        assert!(attempt.error.as_ref().unwrap().starts_with(error), "{attempt:?}");
    }
}

#[tokio::test]
async fn retry_after_is_read_as_seconds_or_a_date_up_to_an_hour() {
    let asked = async |status: u16, value: &str| {
        let reply =
            format!("HTTP/1.1 {status} X\r\nRetry-After: {value}\r\nContent-Length: 0\r\n\r\n");
        answer(Act::say(reply)).await.retry_after.map(|wait| wait.as_secs())
    };
    assert_eq!(asked(429, "120").await, Some(120));
    assert_eq!(asked(503, "99999999999999999999999").await, Some(3600));
    assert_eq!(asked(503, "Fri, 31 Dec 9999 23:59:59 GMT").await, Some(3600));
    assert_eq!(asked(503, "Sunday, 06-Nov-94 08:49:37 GMT").await, Some(0));
    assert_eq!(asked(500, "120").await, None);
    for three in [
        "3.0",
        "3.",
        "3.9",
        "+3",
        "003",
        "3e0",
        "\"3\"",
        "3, 3",
        "3s",
        "3 Seconds",
        "3000ms",
        "PT3S",
    ] {
        assert_eq!(asked(429, three).await, Some(3), "{three}");
    }
    for nonsense in ["", "soon", "-5", "-5s", "é", "NaN", "inf", ","] {
        assert_eq!(asked(429, nonsense).await, None, "{nonsense}");
    }

    let half_hour = Duration::from_secs(1800);
    let http = httpdate::fmt_http_date(SystemTime::now() + half_hour);
    let later = Timestamp::now().checked_add(half_hour).unwrap();
    let mail = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_string(&later).unwrap();
    let unix = [later.as_second(), later.as_millisecond()].map(|number| number.to_string());
    let dates = [http.to_lowercase(), http.replace("GMT", "UTC"), http, mail, later.to_string()];
    for date in dates.into_iter().chain(unix) {
        assert!((1500..=1800).contains(&asked(503, &date).await.unwrap()), "{date}");
    }
}

#[tokio::test]
async fn the_deadline_covers_stalled_headers() {
    let receiver = Receiver::start([Act::say("HTTP/1.1 200 OK\r\nX-Unfinished")]).await;
    let sender = on_loopback().build().unwrap();
    let attempt = expire_once(&sender, &receiver.url(), || receiver.counts() == (1, 1)).await;
    assert_eq!(
        (attempt.outcome, attempt.error.unwrap()),
        (Outcome::Retryable, "timed out after 60 s".into())
    );
    assert!(attempt.duration >= AMPLE);
}

#[tokio::test]
async fn a_status_still_counts_when_the_body_stalls() {
    let receiver =
        Receiver::start([Act::say("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart")]).await;
    let sender = on_loopback().build().unwrap();
    let attempt = expire_once(&sender, &receiver.url(), || receiver.counts() == (1, 1)).await;
    assert_eq!((attempt.outcome, &*attempt.response), (Outcome::Delivered, &b"part"[..]));
    until("the socket close", || receiver.seen().closed == 1).await;
}
