# docker build --tag hookgate .
# docker run --publish 127.0.0.1:8780:8780 --volume hookgate:/data hookgate

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package hookgate \
    && cp target/release/hookgate /hookgate \
    && mkdir /data

# The C library and root certificates, with no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /hookgate /usr/local/bin/hookgate
COPY --from=build --chown=nonroot:nonroot --chmod=700 /data /data
ENV HOOKGATE_DATA_DIR=/data \
    HOOKGATE_LISTEN=0.0.0.0:8780
VOLUME /data
EXPOSE 8780
ENTRYPOINT ["hookgate"]
CMD ["serve"]
