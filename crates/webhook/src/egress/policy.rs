//! The rules by which the egress guard allows or blocks a destination, as pure functions.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

use super::{Destination, Target, ranges};

/// The guard's refusal. Its message starts with `Blocked SSRF destination:`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Blocked SSRF destination: {0}")]
pub struct Blocked(String);

impl Blocked {
    pub(crate) fn because(reason: impl fmt::Display) -> Self {
        Self(reason.to_string())
    }
}

/// Which destinations may be reached. The default is HTTPS to public addresses, and nothing else.
///
/// ```
/// use hookgate_webhook::EgressPolicy;
///
/// let office = "10.1.2.3".parse()?;
/// assert!(EgressPolicy::default().check_address(office).is_err());
///
/// let policy = EgressPolicy::default().allow_ranges(["10.1.0.0/16".parse()?]);
/// assert!(policy.check_address(office).is_ok());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct EgressPolicy {
    http: bool,
    ranges: Vec<IpNet>,
}

impl EgressPolicy {
    /// Allows plain `http` as well as `https`.
    #[must_use]
    pub fn allow_http(self, allow: bool) -> Self {
        Self { http: allow, ..self }
    }

    /// Adds ranges that may be reached though they are not public. Cloud metadata addresses stay
    /// blocked, and an IPv4 address embedded in an IPv6 one must pass by itself too.
    #[must_use]
    pub fn allow_ranges(mut self, ranges: impl IntoIterator<Item = IpNet>) -> Self {
        self.ranges.extend(ranges);
        self
    }

    /// Adds `127.0.0.0/8` and `::1`, for development.
    #[must_use]
    pub fn allow_loopback(self) -> Self {
        let ipv4 = Ipv4Net::new_assert(Ipv4Addr::new(127, 0, 0, 0), 8);
        self.allow_ranges([ipv4.into(), IpAddr::from(Ipv6Addr::LOCALHOST).into()])
    }

    /// Judges one address.
    ///
    /// # Errors
    ///
    /// When it may not be reached.
    pub fn check_address(&self, ip: IpAddr) -> Result<(), Blocked> {
        self.objection(ip).map_or(Ok(()), |kind| Err(Blocked(format!("{ip} is {kind}"))))
    }

    /// Judges what can be known without DNS: the scheme, and the host if it is an address.
    ///
    /// # Errors
    ///
    /// When the destination can never pass.
    pub fn check_destination(&self, destination: &Destination) -> Result<(), Blocked> {
        self.admit(destination).map(drop)
    }

    pub(crate) fn admit<'a>(&self, destination: &'a Destination) -> Result<&'a Target, Blocked> {
        let Some(target) = destination.target().filter(|target| target.tls || self.http) else {
            let allowed = if self.http { "http and https are" } else { "https is" };
            return Err(Blocked(format!("only {allowed} allowed, not {}", destination.scheme())));
        };
        target.literal.map_or(Ok(()), |ip| self.check_address(ip))?;
        Ok(target)
    }

    /// The refusal omits the address: whoever chose the URL must not learn what internal DNS holds.
    pub(crate) fn check_answers(&self, host: &str, answers: &[IpAddr]) -> Result<(), Blocked> {
        if answers.is_empty() {
            return Err(Blocked(format!("{host} has no address")));
        }
        let objection = answers.iter().find_map(|&ip| self.objection(ip));
        objection.map_or(Ok(()), |kind| Err(Blocked(format!("{host} resolves to {kind}"))))
    }

    fn objection(&self, ip: IpAddr) -> Option<&'static str> {
        if ranges::is_metadata(ip) {
            return Some("a cloud metadata address");
        }
        let allowed = || self.ranges.iter().any(|range| range.contains(&ip));
        ranges::special_use(ip).filter(|_| !allowed()).or_else(|| match ip {
            IpAddr::V4(_) => None,
            IpAddr::V6(ip) => ranges::embedded_ipv4(ip).find_map(|ip| self.objection(ip.into())),
        })
    }
}
