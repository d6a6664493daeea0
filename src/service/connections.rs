//! Takes connections, within bounds on their number and on how long each may keep the server waiting.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};

use super::Service;

const BUFFER_BYTES: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(5);
/// Beyond this many that are being turned away at once, connections are simply closed.
const MOST_REFUSALS: usize = 64;
const BUSY: &str = r#"{"error":"there are too many connections (--max-connections); try again later"}"#;

/// Never returns. Dropping it closes the listener, and leaves the connections to finish.
pub(super) async fn accept(listener: TcpListener, service: &Arc<Service>, router: Router) {
    let places = Arc::new(Semaphore::new(service.config.max_connections as usize));
    let refusals = Arc::new(Semaphore::new(MOST_REFUSALS));
    loop {
        let mut stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(cause) => {
                tracing::error!(error = %cause, "could not take a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(place) = places.clone().try_acquire_owned() {
            let (shared, router) = (service.clone(), router.clone());
            service.tasks.spawn(async move {
                serve(&mut stream, &shared, router).await;
                shared.draining.run_until_cancelled(linger(stream)).await;
                drop(place);
            });
        } else if let Ok(place) = refusals.clone().try_acquire_owned() {
            tracing::warn!("too many connections");
            tokio::spawn(async move {
                refuse(stream).await;
                drop(place);
            });
        }
    }
}

async fn serve(stream: &mut TcpStream, service: &Service, router: Router) {
    let patience = service.config.client_timeout;
    let _ = stream.set_nodelay(true);
    let (reader, writer) = stream.split();
    let io = TokioIo::new(tokio::io::join(reader, Impatient { writer, patience, stalled: None }));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(io, TowerToHyperService::new(router)));
    if service.draining.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

async fn refuse(mut stream: TcpStream) {
    let answer = format!(
        "HTTP/1.1 429 Too Many Requests\r\ncontent-type: application/json\r\nretry-after: 1\r\nconnection: close\r\n\
         content-length: {}\r\n\r\n{BUSY}",
        BUSY.len()
    );
    // Clients take an answer that comes before their request for a fault.
    let _ = timeout(LINGER, stream.readable()).await;
    let _ = stream.write_all(answer.as_bytes()).await;
    linger(stream).await;
}

/// Closing with bytes unread resets the connection, and a client that is still sending never learns why it was refused.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

/// A writer that gives up on a client that has stopped reading.
struct Impatient<W> {
    writer: W,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl<W: AsyncWrite + Unpin> AsyncWrite for Impatient<W> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { writer, patience, stalled } = &mut *self;
        if let written @ Poll::Ready(_) = Pin::new(writer).poll_write(context, bytes) {
            *stalled = None;
            return written;
        }
        ready!(stalled.get_or_insert_with(|| Box::pin(sleep(*patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_shutdown(context)
    }
}
