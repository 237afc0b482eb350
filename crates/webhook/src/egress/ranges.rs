//! Facts about addresses: which are not the public internet, and which hide an IPv4 address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Services that hand out a machine's cloud credentials or configuration.
pub(super) fn is_metadata(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => matches!(
            ip.octets(),
            [169, 254, 169, 254] // most clouds
                | [169, 254, 170, 2 | 23] // AWS ECS and EKS
                | [169, 254, 42, 42] // Scaleway
                | [168, 63, 129, 16] // Azure
                | [100, 100, 100, 200] // Alibaba
                | [192, 0, 0, 192] // Oracle
        ),
        IpAddr::V6(ip) => matches!(
            ip.segments(),
            [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254 | 0x23] // AWS
                | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] // Google
                | [0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42] // Scaleway
                | [0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe] // Oracle
        ),
    }
}

/// What kind of address this is, unless it is a public one.
pub(super) fn special_use(ip: IpAddr) -> Option<&'static str> {
    Some(match ip {
        IpAddr::V4(ip) => match ip.octets() {
            [127, ..] => "a loopback address",
            [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => "a private address",
            [169, 254, ..] => "a link-local address",
            [100, 64..=127, ..] => "a carrier-grade NAT address",
            [224..=239, ..] => "a multicast address",
            [0 | 240..=255, ..]
            | [192, 0, 0 | 2, _]
            | [192, 88, 99, _]
            | [198, 18 | 19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _] => "a reserved address",
            _ => return None,
        },
        IpAddr::V6(ip) => match ip.segments() {
            [0, 0, 0, 0, 0, 0, 0, 1] => "a loopback address",
            [0xfc00..=0xfdff, ..] => "a private address",
            [0xfe80..=0xfebf, ..] => "a link-local address",
            [0xff00..=0xffff, ..] => "a multicast address",
            [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, ..] | [0x2001, 0, ..] | [0x2002, ..] => {
                "an IPv6 transition address"
            }
            [0..=0x1fff | 0x4000..=0xffff, ..]
            | [0x2001, 0..=0x1ff | 0xdb8, ..]
            | [0x3fff, 0..=0xfff, ..] => "a reserved address",
            _ => return None,
        },
    })
}

/// The IPv4 addresses that a packet for `ip` may end up at, by way of a tunnel or translator.
pub(super) fn embedded_ipv4(ip: Ipv6Addr) -> impl Iterator<Item = Ipv4Addr> {
    let join = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    let by_prefix = match ip.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => None,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] // compatible, mapped
        | [0, 0, 0, 0, 0xffff, 0, high, low] // translated
        | [0x64, 0xff9b, .., high, low] // NAT64
        | [0x2002, high, low, ..] => Some(join(high, low)), // 6to4
        [0x2001, 0, .., high, low] => Some(join(!high, !low)), // Teredo
        _ => None,
    };
    let isatap = match ip.segments() {
        [.., 0 | 0x100 | 0x200 | 0x300, 0x5efe, high, low] => Some(join(high, low)),
        _ => None,
    };
    by_prefix.into_iter().chain(isatap)
}
