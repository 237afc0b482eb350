//! This step adds what lets a request into the receiver. That may be a token in the URL, a
//! user name and password, or a header of the endpoint's own.

use std::borrow::Cow;

use hookgate_webhook::{Destination, HeaderPrefix, custom_header};
use http::HeaderMap;

use crate::{
    endpoint::Sealed,
    error::{Error, Result},
};

pub(super) struct Credentials {
    destination: Destination,
    headers: HeaderMap,
}

impl Credentials {
    pub fn new(sealed: &Sealed, prefix: &HeaderPrefix) -> Result<Self> {
        // A header that a new --header-prefix has since reserved is left out.
        let headers = sealed.headers.iter();
        let headers = headers.filter_map(|(name, value)| custom_header(name, value, prefix).ok());
        let destination = Destination::parse(&sealed.url).map_err(Error::internal)?;
        Ok(Self {
            destination: destination.with_credentials(sealed.credentials.as_deref()),
            headers: headers.collect(),
        })
    }

    /// The endpoint's URL, followed by the query of a forwarded event if the URL has room for it.
    pub fn destination(&self, forwarded_query: Option<&str>) -> Cow<'_, Destination> {
        let extended = forwarded_query.and_then(|query| self.destination.with_query(query));
        extended.map_or(Cow::Borrowed(&self.destination), Cow::Owned)
    }

    /// The endpoint's own headers replace those of the payload that have the same name.
    pub fn headers(&self, of_payload: Option<HeaderMap>) -> Cow<'_, HeaderMap> {
        let Some(mut headers) = of_payload else { return Cow::Borrowed(&self.headers) };
        headers.extend(self.headers.clone());
        Cow::Owned(headers)
    }
}
