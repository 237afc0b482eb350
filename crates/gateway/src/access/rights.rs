//! Which principals have which right. The API's own table says which right each operation needs.

use super::caller::{Kind, Principal, Scope};
use crate::{ActorKind, Error, Result};

/// Where the name starts with `Portal`, a portal link has the right too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Right {
    /// To learn what the key itself is, and what the server offers.
    Describe,
    Publish,
    Read,
    PortalRead,
    /// `Read`, which a portal token from Svix's API has too.
    ReadApplication,
    /// To test, resend, replay and cancel.
    Recover,
    PortalRecover,
    Manage,
    PortalManage,
    Poll,
    Metrics,
    ReadTenants,
    /// To create and rename tenants.
    Tenants,
    /// To write the catalogue of event types.
    Catalogue,
    Admin,
}

impl Principal {
    pub fn require(&self, right: Right) -> Result<()> {
        if self.has(right) { Ok(()) } else { Err(Error::forbidden(self.why_not(right))) }
    }

    fn has(&self, right: Right) -> bool {
        use Right::*;
        let spans_tenants = self.tenant_id.is_none();
        match (self.kind, self.scope, right) {
            (Kind::Poll, ..) | (.., Poll) => self.kind == Kind::Poll && right == Poll,
            (Kind::Admin, ..) => true,
            (_, Scope::Metrics, _) => right == Metrics,
            (.., Describe) => true,
            (Kind::Portal, _, ReadApplication) => self.is_svix_token,
            (Kind::Portal, Scope::Read, _) => right == PortalRead,
            (Kind::Portal, ..) => matches!(right, PortalRead | PortalRecover | PortalManage),
            (_, scope, Publish) => matches!(scope, Scope::Publish | Scope::Manage),
            (_, scope, Read | PortalRead | ReadApplication) => scope != Scope::Publish,
            (_, scope, Recover | PortalRecover) => matches!(scope, Scope::Support | Scope::Manage),
            (_, scope, Manage | PortalManage) => scope == Scope::Manage,
            (_, scope, Metrics) => scope == Scope::Read && spans_tenants,
            (_, scope, Catalogue) => scope == Scope::Manage && spans_tenants,
            // A person works for all tenants, and must be able to choose one.
            (.., ReadTenants) => self.create_tenants || self.actor.kind == ActorKind::Person,
            (.., Tenants) => self.create_tenants,
            (.., Admin) => false,
        }
    }

    fn why_not(&self, right: Right) -> String {
        use Right::*;
        let scope = self.scope.as_str();
        match (self.kind, right) {
            (_, Poll) => "This needs the token of a poll endpoint.",
            (Kind::Poll, _) => "A poll endpoint's token can only poll.",
            (Kind::Portal, PortalRecover | PortalManage) => "This portal link is read-only.",
            (Kind::Portal, _) => "A portal link cannot do this.",
            _ if self.actor.kind == ActorKind::Person => {
                return format!("The role {scope} cannot do this.");
            }
            (_, Admin) => "This needs the admin key.",
            (_, ReadTenants | Tenants) => "This needs the admin key, or a key with create_tenants.",
            (_, Catalogue) => {
                "This needs the admin key, or a key for all tenants with the scope manage."
            }
            (_, Metrics) => "This needs a key with the scope metrics.",
            _ => return format!("A key with the scope {scope} cannot do this."),
        }
        .into()
    }
}
