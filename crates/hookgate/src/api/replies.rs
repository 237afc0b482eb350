//! Shapes that many replies share.

use axum::{Json, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

use super::problem::Problem;

pub type Reply<T> = Result<Json<T>, Problem>;
pub type ReplyWith<T> = Result<(StatusCode, Json<T>), Problem>;
pub type NoContent = Result<StatusCode, Problem>;

pub fn ok<T>(result: hookgate_gateway::Result<impl Into<T>>) -> Reply<T> {
    Ok(Json(result?.into()))
}

pub fn created<T>(result: hookgate_gateway::Result<impl Into<T>>) -> ReplyWith<T> {
    Ok((StatusCode::CREATED, Json(result?.into())))
}

pub fn accepted<T>(result: hookgate_gateway::Result<impl Into<T>>) -> ReplyWith<T> {
    Ok((StatusCode::ACCEPTED, Json(result?.into())))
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
