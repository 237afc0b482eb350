//! Shapes that many replies share.

use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::{json_reply::JsonReply, problem::Problem};

pub type Reply<T> = Result<JsonReply<T>, Problem>;
pub type ReplyWith<T> = Result<(StatusCode, JsonReply<T>), Problem>;
pub type NoContent = Result<StatusCode, Problem>;

pub fn ok<T>(result: hookgate_gateway::Result<impl Into<T>>) -> Reply<T> {
    Ok(JsonReply(result?.into()))
}

pub fn created<T>(result: hookgate_gateway::Result<impl Into<T>>) -> ReplyWith<T> {
    Ok((StatusCode::CREATED, JsonReply(result?.into())))
}

/// For a PUT, whose result says whether it created.
pub fn created_or_replaced<T>(
    result: hookgate_gateway::Result<(impl Into<T>, bool)>,
) -> ReplyWith<T> {
    let (value, is_new) = result?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, JsonReply(value.into())))
}

pub fn accepted<T>(result: hookgate_gateway::Result<impl Into<T>>) -> ReplyWith<T> {
    Ok((StatusCode::ACCEPTED, JsonReply(result?.into())))
}

pub fn no_content(result: hookgate_gateway::Result<()>) -> NoContent {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}

#[derive(Serialize, ToSchema)]
pub struct Count {
    count: usize,
}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self { count }
    }
}

/// Declares a list reply, whose items go under their own plural.
macro_rules! list_reply {
    ($name:ident { $plural:ident: $item:ident }) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        struct $name {
            $plural: Vec<$item>,
            /// How many are in this reply.
            count: usize,
            next_cursor: Option<String>,
        }

        impl<T: Into<$item>> From<hookgate_gateway::List<T>> for $name {
            fn from(list: hookgate_gateway::List<T>) -> Self {
                let items: Vec<_> = list.items.into_iter().map(Into::into).collect();
                Self { count: items.len(), $plural: items, next_cursor: list.next_cursor }
            }
        }
    };
}
