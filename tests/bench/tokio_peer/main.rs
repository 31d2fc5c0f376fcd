//! tokio's side of the benchmarks: `tokio_peer WORK COUNT` prints nanoseconds for each operation.
//!
//! A workload does one operation for each number below `count`, and gives the sum of the numbers.

mod messaging;
mod races;

use std::future::Future;
use std::time::Instant;
use tokio::task::JoinHandle;

async fn sum_of(parts: Vec<JoinHandle<i64>>) -> i64 {
    let mut sum = 0;
    for part in parts {
        sum += part.await.unwrap();
    }
    sum
}

fn cost<F>(count: i64, work: impl Fn(i64) -> F) -> f64
where
    F: Future<Output = i64> + Send + 'static,
{
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .unwrap();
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
    const USAGE: &str = "usage: tokio_peer WORK COUNT";
    let mut args = std::env::args().skip(1);
    let work = args.next().expect(USAGE);
    let count = args.next().and_then(|text| text.parse().ok()).expect(USAGE);
    let nanoseconds = match work.as_str() {
        "channel_128" => cost(count, |n| messaging::fan_in(n, 1, 128)),
        "channel_1024" => cost(count, |n| messaging::fan_in(n, 1, 1024)),
        "eight_senders" => cost(count, |n| messaging::fan_in(n, 8, 128)),
        "eight_receivers" => cost(count, |n| messaging::fan_out(n, 8, 128)),
        "request_reply" => cost(count, |n| messaging::request_and_reply(n, 1)),
        "request_reply_64" => cost(count, |n| messaging::request_and_reply(n, 64)),
        "pipeline" => cost(count, messaging::pipeline),
        "mutex_1" => cost(count, |n| messaging::round_a_mutex(n, 1)),
        "mutex_8" => cost(count, |n| messaging::round_a_mutex(n, 8)),
        "semaphore" => cost(count, messaging::round_a_semaphore),
        "race_event" => cost(count, races::against_an_event),
        "race_task" => cost(count, races::against_a_task),
        "race_deep_task" => cost(count, races::against_a_deep_task),
        "select_ready" => cost(count, races::select_ready),
        "select_waiting" => cost(count, races::select_waiting),
        "join_set" => cost(count, races::spawn_in_join_sets),
        "join_handles" => cost(count, races::spawn_and_join),
        "timeout_ready" => cost(count, |n| races::under_timeouts(n, races::give)),
        "timeout_yield" => cost(count, |n| races::under_timeouts(n, races::yield_once)),
        _ => panic!("there is no work '{work}'"),
    };
    println!("{nanoseconds}");
}
