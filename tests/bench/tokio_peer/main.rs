//! tokio's side of the benchmarks: `tokio_peer THREADS WORK COUNT` prints nanoseconds for each
//! operation. A workload does one operation for each number below `count`, and gives the sum of the
//! numbers.
//!
//! `tokio_peer THREADS echo|answer_once LISTENER COUNT` serves that many connections on an inherited
//! socket, and prints how many it served.

mod echo;
mod messaging;
mod races;

use std::future::Future;
use std::time::Instant;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

async fn sum_of(parts: Vec<JoinHandle<i64>>) -> i64 {
    let mut sum = 0;
    for part in parts {
        sum += part.await.unwrap();
    }
    sum
}

fn cost<F>(runtime: &Runtime, count: i64, work: impl Fn(i64) -> F) -> f64
where
    F: Future<Output = i64> + Send + 'static,
{
    let run = |count| {
        let sum = runtime.block_on(runtime.spawn(work(count))).unwrap();
        assert_eq!(sum, count * (count - 1) / 2);
    };
    run(count / 10);
    let start = Instant::now();
    run(count);
    start.elapsed().as_nanos() as f64 / count as f64
}

fn main() {
    const USAGE: &str = "usage: tokio_peer THREADS WORK [LISTENER] COUNT";
    let mut args = std::env::args().skip(1);
    let threads = args.next().and_then(|text| text.parse().ok()).expect(USAGE);
    let count = args.next_back().and_then(|text| text.parse().ok()).expect(USAGE);
    let work = args.next().expect(USAGE);
    let mut listener = || args.next().and_then(|text| text.parse().ok()).expect(USAGE);
    let pool = &Builder::new_multi_thread().worker_threads(threads).enable_all().build().unwrap();
    let figure = match work.as_str() {
        "echo" => echo::serve(pool, listener(), count, false),
        "answer_once" => echo::serve(pool, listener(), count, true),
        "channel_128" => cost(pool, count, |n| messaging::fan_in(n, 1, 128)),
        "channel_1024" => cost(pool, count, |n| messaging::fan_in(n, 1, 1024)),
        "eight_senders" => cost(pool, count, |n| messaging::fan_in(n, 8, 128)),
        "eight_receivers" => cost(pool, count, |n| messaging::fan_out(n, 8, 128)),
        "request_reply" => cost(pool, count, |n| messaging::request_and_reply(n, 1)),
        "request_reply_64" => cost(pool, count, |n| messaging::request_and_reply(n, 64)),
        "pipeline" => cost(pool, count, messaging::pipeline),
        "mutex_1" => cost(pool, count, |n| messaging::round_a_mutex(n, 1)),
        "mutex_8" => cost(pool, count, |n| messaging::round_a_mutex(n, 8)),
        "semaphore" => cost(pool, count, messaging::round_a_semaphore),
        "race_event" => cost(pool, count, races::against_an_event),
        "race_task" => cost(pool, count, races::against_a_task),
        "race_deep_task" => cost(pool, count, races::against_a_deep_task),
        "select_ready" => cost(pool, count, races::select_ready),
        "select_waiting" => cost(pool, count, races::select_waiting),
        "join_set" => cost(pool, count, races::spawn_in_join_sets),
        "join_handles" => cost(pool, count, races::spawn_and_join),
        "timeout_ready" => cost(pool, count, |n| races::under_timeouts(n, races::give)),
        "timeout_yield" => cost(pool, count, |n| races::under_timeouts(n, races::yield_once)),
        _ => panic!("there is no work '{work}'"),
    };
    println!("{figure}");
}
