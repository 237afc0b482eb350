//! Tests of the guard use a scripted resolver and a recording transport, so that even a broken
//! guard dials nothing. Tests of the client use receivers of their own on loopback.

mod connections;
mod delivery;
mod destination;
mod early_replies;
mod formats;
mod guard;
mod manager;
mod proxy;
mod replies;
mod requests;
mod retry;
mod signers;
mod support;
mod tls;
mod verify;
