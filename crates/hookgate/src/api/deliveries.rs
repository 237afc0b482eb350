use axum::extract::State;
use hookgate_gateway::{Delivery, DeliveryDetail, DeliveryQuery};
use utoipa_axum::routes;

use super::{
    App, Routes,
    auth::{Customer, Member},
    extract::{Id, Paged},
    replies::*,
    wire::PageParams,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(get_delivery))
        .routes(routes!(resend))
}

pub fn operator_routes() -> Routes {
    Routes::new().routes(routes!(cancel))
}

list_reply!(DeliveryList { deliveries: Delivery });

/// List deliveries
#[utoipa::path(get, path = "/deliveries", params(DeliveryQuery, PageParams),
    responses((status = 200, description = "A page", body = DeliveryList)))]
async fn list_deliveries(
    State(app): State<App>,
    Customer(caller): Customer,
    Paged(query, page): Paged<DeliveryQuery>,
) -> Reply<DeliveryList> {
    ok(app.list_deliveries(caller, query, page).await)
}

/// Get a delivery, with its attempts
#[utoipa::path(get, path = "/deliveries/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = DeliveryDetail)))]
async fn get_delivery(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
) -> Reply<DeliveryDetail> {
    ok(app.delivery(caller, id).await)
}

/// Send a finished delivery again
///
/// It keeps its id and body, and gets a fresh set of attempts.
#[utoipa::path(post, path = "/deliveries/{id}/resend", params(("id" = String, Path)),
    responses((status = 202, description = "Pending again", body = Delivery)))]
async fn resend(
    State(app): State<App>,
    Customer(caller): Customer,
    Id(id): Id,
) -> ReplyWith<Delivery> {
    accepted(app.resend(caller, id).await)
}

/// Cancel a pending delivery
#[utoipa::path(post, path = "/deliveries/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, description = "Cancelled", body = Delivery)))]
async fn cancel(State(app): State<App>, Member(caller): Member, Id(id): Id) -> Reply<Delivery> {
    ok(app.cancel(caller, id).await)
}
