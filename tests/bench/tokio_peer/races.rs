//! The same work as in races.cpp.

use crate::messaging::send_all;
use crate::sum_of;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::select;
use tokio::sync::{mpsc, Notify};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// Goes to the back of the queue, as `weft::yield` does. tokio's own `yield_now` also waits for a
/// poll of the I/O driver, which is a system call.
#[derive(Default)]
struct Requeue {
    queued: bool,
}

impl Future for Requeue {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        if std::mem::replace(&mut self.queued, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

pub async fn give(number: i64) -> i64 {
    number
}

pub async fn yield_once(number: i64) -> i64 {
    Requeue::default().await;
    number
}

async fn race_against<F: Future>(count: i64, loser: impl Fn() -> F) -> i64 {
    let mut sum = 0;
    for i in 0..count {
        sum += select! {
            _ = loser() => unreachable!(),
            number = yield_once(i) => number,
        };
    }
    sum
}

async fn wait_1(never: &Notify) {
    never.notified().await
}

/// Each function awaits the one before it. Recursion would need a box for each frame.
macro_rules! nest {
    ($outermost:ident) => {};
    ($inner:ident $outer:ident $($rest:ident)*) => {
        async fn $outer(never: &Notify) {
            $inner(never).await
        }
        nest!($outer $($rest)*);
    };
}
nest!(wait_1 wait_2 wait_3 wait_4 wait_5 wait_6 wait_7 wait_8 wait_9);

pub async fn against_an_event(count: i64) -> i64 {
    let never = Notify::new();
    race_against(count, || never.notified()).await
}

pub async fn against_a_task(count: i64) -> i64 {
    let never = Notify::new();
    race_against(count, || wait_1(&never)).await
}

pub async fn against_a_deep_task(count: i64) -> i64 {
    let never = Notify::new();
    race_against(count, || wait_9(&never)).await
}

pub async fn select_ready(count: i64) -> i64 {
    let (_to_empty, mut empty) = mpsc::channel::<i64>(1);
    let (to_full, mut full) = mpsc::channel(1);
    let mut sum = 0;
    for i in 0..count {
        to_full.try_send(i).unwrap();
        sum += select! {
            _ = empty.recv() => unreachable!(),
            number = full.recv() => number.unwrap(),
        };
    }
    sum
}

pub async fn select_waiting(count: i64) -> i64 {
    let (to_low, mut low) = mpsc::channel(1);
    let (to_high, mut high) = mpsc::channel(1);
    // The tasks get clones, so that neither channel closes before the loop ends.
    let feeding = vec![
        tokio::spawn(send_all(to_low.clone(), 0..count / 2)),
        tokio::spawn(send_all(to_high.clone(), count / 2..count)),
    ];
    let mut sum = 0;
    for _ in 0..count {
        sum += select! {
            number = low.recv() => number.unwrap(),
            number = high.recv() => number.unwrap(),
        };
    }
    sum_of(feeding).await;
    sum
}

const BROOD: i64 = 1000;

pub async fn spawn_in_join_sets(count: i64) -> i64 {
    let mut sum = 0;
    for first in (0..count).step_by(BROOD as usize) {
        let mut children = JoinSet::new();
        for i in first..count.min(first + BROOD) {
            children.spawn(give(i));
        }
        while let Some(number) = children.join_next().await {
            sum += number.unwrap();
        }
    }
    sum
}

pub async fn spawn_and_join(count: i64) -> i64 {
    let mut sum = 0;
    for first in (0..count).step_by(BROOD as usize) {
        let numbers = first..count.min(first + BROOD);
        sum += sum_of(numbers.map(|i| tokio::spawn(give(i))).collect()).await;
    }
    sum
}

pub async fn under_timeouts<F: Future<Output = i64>>(count: i64, work: impl Fn(i64) -> F) -> i64 {
    let mut sum = 0;
    for i in 0..count {
        sum += timeout(Duration::from_secs(60), work(i)).await.unwrap();
    }
    sum
}
