//! Who is calling, and for which tenant.

use std::{fmt, sync::Arc};

use hookgate_store::{Id, Millis};

use crate::{
    audit::Actor,
    error::{Error, Result},
    repeats::Repeatable,
    time::Time,
    words::words,
};

words! {
    pub enum Scope { Publish = "publish", Read = "read", Support = "support", Manage = "manage", Metrics = "metrics" }
}

words! {
    pub enum Kind { Admin = "admin", Key = "key", Portal = "portal", Poll = "poll" }
}

/// What a key or a session stands for.
#[derive(Debug, Clone)]
pub struct Principal {
    pub kind: Kind,
    pub scope: Scope,
    /// Whom the audit log names.
    pub actor: Actor,
    /// `None` for the admin, and for a key that acts for all tenants.
    pub tenant_id: Option<Arc<str>>,
    /// Whether it may list, create and rename tenants.
    pub create_tenants: bool,
    /// For a portal link: the flags of the event types that are not hidden from it.
    pub(crate) feature_flags: Vec<String>,
    /// A portal link that was made through Svix's API.
    pub(crate) is_svix_token: bool,
    /// The row of the poll endpoint whose token it is.
    pub(crate) endpoint: Option<i64>,
    /// `None` for the admin, and for a person.
    pub(super) key: Option<Id>,
    pub(super) proof: Proof,
    pub(super) expires_at: Option<Millis>,
}

/// What the store must still hold for a principal to be valid.
#[derive(Debug, Clone)]
pub(super) enum Proof {
    AdminKey(Vec<u8>),
    Key(Id),
    Session([u8; 32]),
}

/// Ties a reply, its log lines and its audit entries together.
#[derive(Debug, Clone, Copy, Default)]
pub struct RequestId(u64);

impl RequestId {
    pub fn random() -> Self {
        Self(fastrand::u64(..))
    }

    pub fn digits(self) -> [u8; 16] {
        std::array::from_fn(|digit| b"0123456789abcdef"[(self.0 >> (60 - 4 * digit)) as usize & 15])
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.digits()).unwrap_or_default())
    }
}

/// A principal at work for a tenant.
#[derive(Debug, Clone)]
pub struct Caller {
    pub principal: Arc<Principal>,
    pub request_id: Option<RequestId>,
    pub(super) acting: Acting,
    pub(crate) repeatable: Option<Arc<Repeatable>>,
}

#[derive(Debug, Clone)]
pub(super) enum Acting {
    For(Arc<str>),
    AcrossTenants,
    Unnamed,
}

impl Principal {
    pub fn ends_at(&self) -> Option<Time> {
        self.expires_at.map(Time)
    }
}

impl Caller {
    pub(super) fn new(principal: Arc<Principal>, acting: Acting) -> Self {
        Self { principal, request_id: None, acting, repeatable: None }
    }

    /// For work that belongs to no tenant. A tenant's key still takes that tenant's turns.
    pub fn without_tenant(principal: Arc<Principal>) -> Self {
        let acting = principal.tenant_id.clone().map_or(Acting::Unnamed, Acting::For);
        Self::new(principal, acting)
    }

    /// What it creates is then created only once, however often the request comes.
    pub fn with_repeats(self, repeatable: Option<Repeatable>) -> Self {
        Self { repeatable: repeatable.map(Arc::new), ..self }
    }
    /// The same caller at work for one tenant, if it may act for that.
    pub(crate) fn acting_for(&self, tenant_id: &str) -> Result<Self> {
        if self.principal.tenant_id.as_deref().is_some_and(|own| own != tenant_id) {
            return Err(other_tenant("id"));
        }
        Ok(Self { acting: Acting::For(tenant_id.into()), ..self.clone() })
    }

    /// The one tenant that the request is for. `in_body` is the body's `tenant_id`.
    pub(crate) fn tenant(&self, in_body: Option<&str>) -> Result<Arc<str>> {
        match (&self.acting, tenant_name("tenant_id", in_body)?) {
            (Acting::For(own), Some(named)) if **own != *named => Err(other_tenant("tenant_id")),
            (Acting::For(own), _) => Ok(own.clone()),
            (_, Some(named)) => Ok(named.into()),
            (_, None) => Err(Error::invalid("Hookgate-Tenant", "must name one tenant")
                .with_code("tenant_required")),
        }
    }

    /// The tenant whose objects the caller sees, or `None` for all.
    pub(crate) fn reach(&self) -> Result<Option<String>> {
        match self.acting {
            Acting::AcrossTenants => Ok(None),
            _ => Ok(Some(self.tenant(None)?.to_string())),
        }
    }

    /// The id of the one tenant that the request is for.
    pub fn tenant_id(&self) -> Result<String> {
        Ok(self.tenant(None)?.to_string())
    }

    /// Whose turn the caller's work takes in the store, or `None` if it acts for no single tenant.
    pub fn turn(&self) -> Option<Arc<str>> {
        self.tenant(None).ok()
    }

    /// Another tenant's object is as good as none, and so is a private one to a portal user.
    pub(crate) fn pick<T>(
        &self,
        what: &str,
        found: Option<T>,
        owner: impl Fn(&T) -> (&str, bool),
    ) -> Result<T> {
        let reach = self.reach()?;
        let visible = |object: &T| {
            let (tenant_id, is_private) = owner(object);
            reach.as_ref().is_none_or(|own| own == tenant_id) && !(is_private && self.is_portal())
        };
        found.filter(visible).ok_or_else(|| Error::not_found(what))
    }

    /// A portal's user is somebody's customer, while what sources receive is the operator's. So
    /// sources, events and forwarding endpoints are private, even within the user's own tenant.
    pub(crate) fn is_portal(&self) -> bool {
        self.principal.kind == Kind::Portal
    }

    /// A URL's path or query often holds a token, so only those who could replace it see it.
    pub(crate) fn sees_urls(&self) -> bool {
        self.principal.scope == Scope::Manage
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.principal.kind == Kind::Admin
    }
}

/// An empty name usually comes from an unset variable, and must not pass for no name at all.
pub(super) fn tenant_name<'a>(field: &str, named: Option<&'a str>) -> Result<Option<&'a str>> {
    match named.map(str::trim) {
        Some("") => Err(Error::invalid(field, "is empty: name a tenant")),
        named => Ok(named),
    }
}

pub(super) fn other_tenant(field: &str) -> Error {
    Error::forbidden(format!(
        "{field} names another tenant than the one that this request acts for."
    ))
}
