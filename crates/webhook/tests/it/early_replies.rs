//! Receivers that answer before they have read the request, with and without TLS.

use std::io;
use std::time::Duration;

use hookgate_webhook::*;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpSocket;
use tokio::time::sleep;

use crate::support::*;
use crate::tls::TestCa;

/// More than the sockets' buffers hold.
const LARGE: usize = 12 << 20;
/// Long enough for a sender that was going to hang up to do so.
const A_WHILE: Duration = Duration::from_millis(50);

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}
type Peer = BufReader<Box<dyn Stream>>;

/// Makes one attempt with a body of `size` bytes, to a receiver that acts as `script` does. What
/// that returns lives until the attempt has ended.
async fn attempt<T>(
    tls: bool,
    size: usize,
    script: impl AsyncFnOnce(Peer) -> io::Result<T>,
) -> (Attempt, T) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(256 << 10).unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (listener, ca) = (socket.listen(1).unwrap(), TestCa::new());
    let scheme = if tls { "https" } else { "http" };
    let hook = Hook::to(&format!("{scheme}://{}/", listener.local_addr().unwrap()));
    let receive = async {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let stream: Box<dyn Stream> = match tls {
            true => Box::new(ca.acceptor("127.0.0.1", 2000, 4000).accept(stream).await?),
            false => Box::new(stream),
        };
        script(BufReader::new(stream)).await
    };
    let (sender, policy) = (ca.trusted().build().unwrap(), local());
    let send = sender.attempt(&policy, hook.carrying("t", vec![b'x'; size]));
    let (attempt, kept) = tokio::join!(send, tokio::time::timeout(2 * AMPLE, receive));
    (attempt, kept.unwrap().unwrap())
}

async fn say(peer: &mut Peer, reply: &str) -> io::Result<()> {
    peer.write_all(reply.as_bytes()).await?;
    peer.flush().await
}

#[tokio::test]
async fn a_receiver_that_answers_200_first_gets_the_whole_body() {
    let closing = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok";
    let replies =
        [(OK, false), (closing, false), (closing, true), ("HTTP/1.0 200 OK\r\n\r\nok", true)];
    for (tls, size) in [(false, LARGE), (true, LARGE), (false, 1 << 20), (true, 1 << 20)] {
        for (reply, closes_its_side) in replies {
            let (attempt, _) = attempt(tls, size, async |mut peer| {
                read_head(&mut peer).await?;
                say(&mut peer, reply).await?;
                sleep(A_WHILE).await;
                if closes_its_side {
                    peer.shutdown().await?;
                }
                peer.read_exact(&mut vec![0; size]).await
            })
            .await;
            assert_eq!((attempt.error, &*attempt.response), (None, &b"ok"[..]), "{reply}");
        }
    }
}

#[tokio::test]
async fn a_receiver_that_echoes_as_it_reads_gets_the_whole_body() {
    for tls in [false, true] {
        let (attempt, echoed) = attempt(tls, LARGE, async |mut peer| {
            read_head(&mut peer).await?;
            say(&mut peer, &format!("HTTP/1.1 200 OK\r\nContent-Length: {LARGE}\r\n\r\n")).await?;
            let (reader, mut writer) = tokio::io::split(peer);
            tokio::io::copy(&mut reader.take(LARGE as u64), &mut writer).await
        })
        .await;
        assert_eq!((attempt.error, echoed), (None, LARGE as u64));
    }
}

#[tokio::test]
async fn the_status_counts_when_the_receiver_hangs_up_without_reading() {
    for (tls, size) in [(false, LARGE), (true, LARGE), (false, 2), (true, 2)] {
        for (status, outcome) in [(200, Outcome::Delivered), (413, Outcome::Refused)] {
            for reads_the_head in [false, true] {
                let (attempt, ()) = attempt(tls, size, async |mut peer| {
                    if reads_the_head {
                        read_head(&mut peer).await?;
                    }
                    say(&mut peer, &OK.replace("200", &status.to_string())).await
                })
                .await;
                let case = format!("TLS {tls}, {size} bytes, {reads_the_head}: {attempt:?}");
                assert_eq!(
                    (attempt.outcome, attempt.http_status),
                    (outcome, Some(status)),
                    "{case}"
                );
                assert_eq!(attempt.response, "ok", "{case}");
            }
        }
    }
}

#[tokio::test]
async fn a_refusal_ends_the_attempt_though_the_receiver_neither_reads_nor_hangs_up() {
    let (attempt, _open) = attempt(false, LARGE, async |mut peer| {
        say(&mut peer, &OK.replace("200", "413")).await.map(|()| peer)
    })
    .await;
    assert_eq!(attempt.http_status, Some(413));
    assert!(attempt.duration < AMPLE);
}

#[tokio::test]
async fn a_200_does_not_count_when_the_deadline_cuts_the_body_short() {
    let (attempt, _open) = attempt(false, LARGE, async |mut peer| {
        say(&mut peer, OK).await?;
        sleep(A_WHILE).await;
        tokio::time::pause();
        Ok(peer)
    })
    .await;
    assert_eq!((attempt.outcome, attempt.http_status), (Outcome::Retryable, None));
    assert_eq!(
        attempt.error.unwrap(),
        "timed out after 60 s: the receiver answered, but did not read the whole body"
    );
}
