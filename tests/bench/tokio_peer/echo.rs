//! An echo server: a task that accepts, and a task for each connection.

use std::os::unix::io::{FromRawFd, RawFd};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

async fn echo(mut client: TcpStream, answers_once: bool) {
    let mut data = [0; 1024];
    loop {
        let size = client.read(&mut data).await.unwrap();
        if size == 0 {
            return;
        }
        client.write_all(&data[..size]).await.unwrap();
        if answers_once {
            return;
        }
    }
}

async fn accept_all(listener: std::net::TcpListener, count: i64, answers_once: bool) {
    let listener = TcpListener::from_std(listener).unwrap();
    // Nothing is sent: the channel closes when the last connection drops its sender.
    let (open, mut all_closed) = mpsc::channel::<()>(1);
    for _ in 0..count {
        let (client, _) = listener.accept().await.unwrap();
        let open = open.clone();
        tokio::spawn(async move {
            echo(client, answers_once).await;
            drop(open);
        });
    }
    drop(open);
    all_closed.recv().await;
}

pub fn serve(runtime: &Runtime, listener: RawFd, count: i64, answers_once: bool) -> f64 {
    // SAFETY: the descriptor was inherited for this, and nothing else here owns it.
    let listener = unsafe { std::net::TcpListener::from_raw_fd(listener) };
    listener.set_nonblocking(true).unwrap();
    // It accepts on a worker: the thread in `block_on` would be one more than its peers have.
    runtime.block_on(runtime.spawn(accept_all(listener, count, answers_once))).unwrap();
    count as f64
}
