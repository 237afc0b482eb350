//! The challenge with which a Standard Webhooks sender checks that the receiver has the secret.
//!
//! The answer is made with a key derived for this purpose, so it is worthless as a signature and
//! can be given to an unsigned request.

use crate::{
    Rejection, Reply, Request, Verdict,
    encoding::Encoding,
    key::{Algorithm, Key},
    scheme::Authentic,
};

pub(crate) fn answer_challenge(request: &Request<'_>, key: &Key) -> Option<Reply> {
    let challenge = request.header("webhook-challenge")?;
    let derived = Key::new(Algorithm::HmacSha256, &key.sign(&[b"wev-v1".into()])?)?;
    let answer = Encoding::Base64.encode(&derived.sign(&[challenge.into()])?);
    let mut reply = Reply::no_content();
    reply.headers.push(("webhook-challenge-response", format!("v1,{answer}")));
    Some(reply)
}

pub(crate) fn read(authentic: &Authentic<'_>) -> Result<Verdict, Rejection> {
    let answer = answer_challenge(&authentic.request, authentic.key);
    Ok(answer.map_or_else(|| authentic.plain(), Verdict::Handshake))
}
