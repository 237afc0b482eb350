//! The client sends one request and reads its reply, on a pooled connection if there is one.

use std::io;
use std::net::IpAddr;

use super::connection::{After, Connection};
use super::pool::PoolKey;
use super::{Dialer, Pool};
use crate::attempt::{Exchange, ReplyLimits};
use crate::egress::Target;
use crate::{Outgoing, TlsIdentity};

pub(crate) struct Client {
    pub dialer: Dialer,
    pub pool: Pool,
}

impl Client {
    /// Sends to one of `addresses`, and keeps `exchange` up to date as it goes.
    pub(crate) async fn send(
        &self,
        outgoing: &Outgoing<'_>,
        target: &Target,
        addresses: &[IpAddr],
        limits: ReplyLimits,
        exchange: &mut Exchange,
    ) -> io::Result<()> {
        let (head, body) = outgoing.encode(target)?;
        let mut pooled = self.reusable(target, addresses, outgoing.identity).await;
        loop {
            let (key, connection) = match pooled.take() {
                Some(pooled) => pooled,
                None => {
                    // Boxed, so that the TLS handshake's state does not swell every attempt's future.
                    let (ip, new) =
                        Box::pin(self.dialer.connect(target, addresses, outgoing.identity)).await?;
                    (PoolKey::new(target, ip, outgoing.identity), new)
                }
            };
            exchange.address = Some(key.ip());
            match connection.send(&head, body, limits, exchange).await? {
                After::Reusable(connection) => self.pool.put(key, connection),
                After::Closed => {}
                After::ClosedWhileIdle => continue,
            }
            return Ok(());
        }
    }

    async fn reusable(
        &self,
        target: &Target,
        addresses: &[IpAddr],
        identity: Option<&TlsIdentity>,
    ) -> Option<(PoolKey, Connection)> {
        for &ip in addresses {
            let key = PoolKey::new(target, ip, identity);
            while let Some(mut connection) = self.pool.take(&key) {
                if connection.is_reusable().await {
                    return Some((key, connection));
                }
            }
        }
        None
    }
}
