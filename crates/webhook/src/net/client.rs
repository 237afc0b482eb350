//! One exchange, on a pooled connection if there is one.

use std::io;
use std::net::IpAddr;

use http::{Response, StatusCode, header::CONNECTION};
use hyper::body::Incoming;

use super::connection::Connection;
use super::pool::PoolKey;
use super::{Dialer, Pool};
use crate::Outgoing;
use crate::attempt::{Reply, ReplyLimits};
use crate::egress::Target;

pub(crate) struct Client {
    pub dialer: Dialer,
    pub pool: Pool,
}

impl Client {
    /// Sends to one of `addresses`, and fills `reply` as it arrives.
    pub(crate) async fn send(
        &self,
        outgoing: &Outgoing<'_>,
        target: &Target,
        addresses: &[IpAddr],
        limits: ReplyLimits,
        reply: &mut Option<Reply>,
    ) -> io::Result<()> {
        let (key, mut connection, response) = 'answered: {
            let mut request = outgoing.request(target)?;
            if let Some((key, mut connection)) = self.reusable(target, addresses).await {
                let result = connection.send(request).await;
                if !closed_while_idle(&result) {
                    break 'answered (key, connection, result.map_err(io::Error::other)?);
                }
                request = outgoing.request(target)?;
            }
            // Boxed, so that the TLS handshake's state does not swell every attempt's future.
            let (ip, mut connection) = Box::pin(self.dialer.connect(target, addresses)).await?;
            let response = connection.send(request).await.map_err(io::Error::other)?;
            (PoolKey::new(target, ip), connection, response)
        };

        let reply = reply.insert(Reply::new(response.status(), response.headers()));
        let drained = connection.read_body(response.into_body(), reply, limits).await;
        if drained && connection.is_reusable().await {
            self.pool.put(key, connection);
        }
        Ok(())
    }

    async fn reusable(
        &self,
        target: &Target,
        addresses: &[IpAddr],
    ) -> Option<(PoolKey, Connection)> {
        for &ip in addresses {
            let key = PoolKey::new(target, ip);
            while let Some(mut connection) = self.pool.take(&key) {
                if connection.is_reusable().await {
                    return Some((key, connection));
                }
            }
        }
        None
    }
}

/// Whether the receiver's hanging up crossed the request on its way. Some say 408 as they do.
fn closed_while_idle(result: &hyper::Result<Response<Incoming>>) -> bool {
    match result {
        Ok(response) => {
            response.status() == StatusCode::REQUEST_TIMEOUT
                && (response.headers().get(CONNECTION))
                    .is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"close"))
        }
        Err(error) => !error.is_parse(),
    }
}
