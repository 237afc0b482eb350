//! The right that each operation needs.
//!
//! Each name here is the extractor through which one handler gets its caller. There is no other way
//! to get one, so a handler cannot forget the check. The gateway's `Right` says who has which right.

use axum::{extract::FromRequestParts, http::request::Parts};
use hookgate_gateway::{Caller, Right};

use super::{
    App,
    auth::{across_tenants, anywhere, as_scraper, as_worker, in_tenant, without_waiting},
    problem::Problem,
    svix_callers::{Newcomer, Scope, as_newcomer, in_application},
};

/// A row has a right, how the caller and its tenant are found, and the operations.
macro_rules! operations {
    ($($right:ident, $find:ident -> $caller:ty: $($name:ident),+;)*) => {$($(
        pub struct $name(#[allow(dead_code, reason = "some handlers need only the check")] pub $caller);

        impl FromRequestParts<App> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
                $find(parts, app, Right::$right).await.map(Self)
            }
        }
    )+)*};
}

operations! {
    Describe, without_waiting -> Caller:
        Whoami, ListProviders;
    Publish, in_tenant -> Caller:
        Publish, PublishBatch;
    Publish, as_newcomer -> Newcomer:
        SvixCreateMessage;
    Publish, in_application -> Scope:
        SvixPrecheck;
    PortalRead, in_tenant -> Caller:
        ListDeadLetters, CountDeadLetters, GetDeadLetter, ExportDeadLetters, ListDeliveries,
        GetDelivery, ListEndpoints, GetEndpoint, SvixLogOut, ListTasks, GetTask;
    PortalRead, across_tenants -> Caller:
        SvixListTasks, SvixReadTask;
    PortalRead, anywhere -> Caller:
        ListEventTypes, GetEventType, SvixListEventTypes, SvixReadEventType;
    PortalRead, in_application -> Scope:
        SvixListAttempts, SvixReadAttempt, SvixListDestinations,
        SvixListAttemptedMessages, SvixStats, SvixReadHeaders, SvixListEndpoints,
        SvixReadEndpoint, SvixReadTransformation;
    Read, in_tenant -> Caller:
        ListKeys, ListEvents, ListSourceEvents, GetEvent, GetEventBody, Overview, ListSources,
        GetSource, ListRejections, ListMessages, GetMessage, ListAudit;
    ReadApplication, in_application -> Scope:
        SvixReadApp, SvixListMessages, SvixReadMessage;
    PortalRecover, in_tenant -> Caller:
        ReplayDeadLetter, ReplayDeadLetters, Resend, SendNow, TestEndpoint, Backfill,
        RecoverEndpoint;
    PortalRecover, in_application -> Scope:
        SvixResendAttempt, SvixSendExample, SvixRecover, SvixReplayMissing, SvixBulkReplay;
    Recover, in_tenant -> Caller:
        Cancel, ReplayEvent, RecoverSource;
    PortalManage, in_tenant -> Caller:
        CreateEndpoint, PutEndpoint, UpdateEndpoint, DeactivateEndpoint, RotateEndpointSecret,
        TestTransform;
    PortalManage, in_application -> Scope:
        SvixReadSecret, SvixRotateSecret, SvixSetHeaders, SvixPatchHeaders, SvixCreateEndpoint,
        SvixUpsertEndpoint, SvixPatchEndpoint, SvixDeleteEndpoint, SvixPatchTransformation;
    Manage, in_tenant -> Caller:
        CreateKey, RevokeKey, CreatePortalLink, ClearDeadLetters, ImportDeadLetters,
        CreateSource, UpdateSource, DeactivateSource, RotateSourceSecret, EraseMessage,
        ErasePayload, EraseEvent, StartErasure;
    Manage, anywhere -> Caller:
        Apply;
    Manage, as_newcomer -> Newcomer:
        SvixCreatePortalAccess;
    Manage, in_application -> Scope:
        SvixExpungeAttempt, SvixExpungeMessage, SvixExpireAll;
    ReadTenants, anywhere -> Caller:
        SvixListApps, ListTenants, GetTenant;
    Tenants, anywhere -> Caller:
        SvixCreateApp, CreateTenant, PutTenant, UpdateTenant;
    Tenants, as_newcomer -> Newcomer:
        SvixUpsertApp;
    Tenants, in_application -> Scope:
        SvixPatchApp;
    Catalogue, anywhere -> Caller:
        CreateEventType, PutEventType, UpdateEventType, ArchiveEventType, SvixCreateEventType,
        SvixUpsertEventType, SvixPatchEventType, SvixDeleteEventType, SvixImportOpenApi;
    Admin, in_tenant -> Caller:
        ImportSources, ReserveEventIds, ImportEvents, ImportEndpoints;
    Admin, anywhere -> Caller:
        EraseTenant;
    Admin, in_application -> Scope:
        SvixDeleteApp;
    Metrics, as_scraper -> Caller:
        Metrics;
    Poll, as_worker -> Caller:
        Poll;
}
