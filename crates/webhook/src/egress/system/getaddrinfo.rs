//! One blocking look-up.
//!
//! "No such name" ends a delivery while "DNS is down" is worth a retry, so the two must never be
//! confused. The standard library's look-up hides which of them it met.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dns_lookup::{AddrFamily, AddrInfoHints, LookupError, LookupErrorKind, SockType};

/// The addresses, none for a name that does not exist, or why the answer is not known.
pub(super) type Answer = Result<Vec<IpAddr>, String>;

pub(super) fn look_up(host: &str) -> Answer {
    // RFC 6761 reserves these names for loopback. curl and browsers know that, but glibc does not.
    if host.trim_end_matches('.').ends_with(".localhost") {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    let mut addresses = match getaddrinfo(host, None) {
        // glibc also says this when one family has no records and the query for the other failed.
        // Asked for one family and with no search domains, it reports the failure.
        Err(error) if matches!(error.kind(), LookupErrorKind::NoData) => {
            let absolute = format!("{}.", host.trim_end_matches('.'));
            let of = |family| answer(getaddrinfo(&absolute, Some(family)));
            [of(AddrFamily::Inet)?, of(AddrFamily::Inet6)?].concat()
        }
        result => answer(result)?,
    };
    addresses.sort_by_key(IpAddr::is_ipv6);
    Ok(addresses)
}

fn getaddrinfo(host: &str, family: Option<AddrFamily>) -> Result<Vec<IpAddr>, LookupError> {
    let hints = AddrInfoHints {
        address: family.map_or(0, Into::into),
        socktype: SockType::Stream.into(),
        ..AddrInfoHints::default()
    };
    let found = dns_lookup::getaddrinfo(Some(host), None, Some(hints))?;
    found.map(|entry| Ok(entry?.sockaddr.ip())).collect()
}

fn answer(result: Result<Vec<IpAddr>, LookupError>) -> Answer {
    result.or_else(|error| match error.kind() {
        LookupErrorKind::NoName | LookupErrorKind::NoData => Ok(Vec::new()),
        LookupErrorKind::Again => Err("the name server failed or did not answer".into()),
        _ => Err(error.to_string()),
    })
}
