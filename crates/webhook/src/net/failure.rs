//! Transport failures, in words that the endpoint's owner can act on.

use std::error::Error;
use std::io::{self, ErrorKind};

use rustls::CertificateError;

pub(crate) fn describe(error: &(dyn Error + 'static)) -> String {
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return match (error.get_ref(), error.kind()) {
            (_, ErrorKind::UnexpectedEof) => CLOSED.into(),
            (Some(inner), _) => describe(inner),
            (
                None,
                kind @ (ErrorKind::ConnectionRefused
                | ErrorKind::ConnectionReset
                | ErrorKind::HostUnreachable
                | ErrorKind::NetworkUnreachable),
            ) => kind.to_string(),
            (None, _) => error.to_string(),
        };
    }
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return match error.source() {
            _ if error.is_parse() => format!("the reply is not valid HTTP: {error}"),
            Some(source) => describe(source),
            None => CLOSED.into(),
        };
    }
    error.downcast_ref().map_or_else(|| error.to_string(), describe_tls)
}

const CLOSED: &str = "the connection closed before a reply";

fn describe_tls(error: &rustls::Error) -> String {
    use CertificateError::*;
    let reason = match error {
        rustls::Error::InvalidCertificate(problem) => match problem {
            Expired | ExpiredContext { .. } => "the certificate has expired",
            NotValidYet | NotValidYetContext { .. } => "the certificate is not valid yet",
            NotValidForName | NotValidForNameContext { .. } => {
                "the certificate is for another host"
            }
            UnknownIssuer => "the certificate's issuer is not trusted",
            // rustls has no name of its own for this error of its certificate library.
            Other(other) if format!("{other:?}").contains("CaUsedAsEndEntity") => {
                "the certificate is self-signed or a CA's own, and is not trusted"
            }
            _ => return format!("TLS: {error}"),
        },
        rustls::Error::InvalidMessage(_) => "the reply is not TLS; is this port for plain HTTP?",
        _ => return format!("TLS: {error}"),
    };
    format!("TLS: {reason}")
}
