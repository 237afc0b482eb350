//! Makes and ends portal links. A link is a key that expires, and that opens only the portal's routes.

use hookgate_store::{DEFAULT_TENANT, KeyRecord, Millis, now};

use super::{
    caller::Caller,
    keys::{Keys, deed, issue, new_record},
    principals::{PORTAL_SCOPE, READ_ONLY_PORTAL_SCOPE, SVIX_TOKEN_SUFFIX},
};
use crate::{
    audit::{self, Deed, Fields},
    error::{Error, Result},
    input::within,
    news::News,
    time::Time,
};

const USUAL_SECONDS: u32 = 3600;
const LONGEST_SECONDS: u32 = 7 * 86_400;

#[derive(Default)]
pub struct PortalLinkInput {
    pub tenant_id: Option<String>,
    pub read_only: bool,
    pub expires_in_seconds: Option<u32>,
    /// Such as the id of the user's session, by which the link can be ended early.
    pub name: Option<String>,
    /// An event type that has flags is shown only to a link with one of them.
    pub feature_flags: Vec<String>,
    /// As Svix's tokens do, it may read its application and all of that one's messages.
    pub is_svix_token: bool,
}

pub struct PortalLink {
    pub url: String,
    /// The key that `url` carries.
    pub token: String,
    pub read_only: bool,
    pub expires_at: Time,
}

impl Keys {
    pub async fn create_portal_link(
        &self,
        caller: Caller,
        input: PortalLinkInput,
    ) -> Result<PortalLink> {
        let tenant_id = caller.tenant(input.tenant_id.as_deref())?.to_string();
        // It is also what a request acts for when the customer's name was left out by mistake.
        if tenant_id == DEFAULT_TENANT {
            let problem = "must name a customer's tenant: default is your own, and has no portal";
            return Err(Error::invalid("Hookgate-Tenant", problem).with_code("tenant_required"));
        }
        let (config, ids, read_only) = (self.config.clone(), self.ids.clone(), input.read_only);
        let seconds = input.expires_in_seconds.unwrap_or(USUAL_SECONDS);
        let seconds = within("expires_in_seconds", seconds, 1..=LONGEST_SECONDS)?;
        let name = config.limits.optional_name("name", input.name.as_deref())?;
        let feature_flags = config.limits.labels("feature_flags", input.feature_flags)?.join(" ");
        self.database
            .change(Some(&tenant_id.clone()), move |tx, _| {
                let expires_at = now() + Millis::from(seconds) * 1000;
                let scope = if read_only { READ_ONLY_PORTAL_SCOPE } else { PORTAL_SCOPE };
                let scope =
                    &[scope, if input.is_svix_token { SVIX_TOKEN_SUFFIX } else { "" }].concat();
                let record = new_record(tx, &caller, Some(tenant_id), scope, Some(expires_at))?;
                let expires_at = record.expires_at.unwrap_or(expires_at);
                let record = KeyRecord { name, feature_flags, ..record };
                let token = issue(tx, &record)?;
                audit::record(tx, &caller, deed("portal_link.created", &ids, &record))?;
                // In the fragment, which reaches no server's log and no Referer.
                let url = format!("{}/portal#token={token}", config.public_url);
                Ok(PortalLink { url, token, read_only, expires_at: Time(expires_at) })
            })
            .await
    }

    /// Ends the tenant's links within so many seconds: all of them, or those with one of `names`.
    pub async fn end_portal_links(
        &self,
        caller: Caller,
        names: Vec<String>,
        seconds: u32,
    ) -> Result<()> {
        let (tenant_id, limits) = (caller.tenant(None)?, &self.config.limits);
        let names =
            names.iter().map(|name| limits.name("name", name)).collect::<Result<Vec<_>>>()?;
        self.database
            .change(Some(&tenant_id.clone()), move |tx, news| {
                news.push(News::KeysChanged);
                let deed = Deed::new("portal_link.ended", &*tenant_id, &tenant_id);
                audit::record(tx, &caller, deed.with(Fields::default().with("names", &names)))?;
                Ok(tx.expire_links(&tenant_id, &names, now() + Millis::from(seconds) * 1000)?)
            })
            .await
    }

    /// Ends the link that the caller came with.
    pub async fn end_own_portal_link(&self, caller: Caller) -> Result<()> {
        let link = caller.principal.key.filter(|_| caller.is_portal());
        let link = link.ok_or_else(|| Error::forbidden("Only a portal link can end itself."))?;
        self.database
            .change(caller.turn().as_deref(), move |tx, news| {
                news.push(News::KeysChanged);
                let (tenant_id, actor) =
                    (caller.principal.tenant_id.as_deref(), &caller.principal.actor);
                audit::record(tx, &caller, Deed::new("portal_link.ended", tenant_id, &actor.id))?;
                Ok(tx.delete_key(link).map(drop)?)
            })
            .await
    }
}
