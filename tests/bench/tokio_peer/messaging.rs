//! The same work as in messaging.cpp.

use crate::sum_of;
use std::future::Future;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::{mpsc, Mutex, Semaphore};
use tokio::task::{yield_now, JoinHandle};

/// Spawns `tasks` tasks, each with its share of the numbers below `count`.
fn spawn_shares<F>(count: i64, tasks: i64, work: impl Fn(Range<i64>) -> F) -> Vec<JoinHandle<i64>>
where
    F: Future<Output = i64> + Send + 'static,
{
    (0..tasks)
        .map(|i| tokio::spawn(work(count * i / tasks..count * (i + 1) / tasks)))
        .collect()
}

pub async fn send_all(out: mpsc::Sender<i64>, numbers: Range<i64>) -> i64 {
    for number in numbers {
        out.send(number).await.unwrap();
    }
    0
}

pub async fn fan_in(count: i64, senders: i64, capacity: usize) -> i64 {
    let (out, mut numbers) = mpsc::channel(capacity);
    let receiving = tokio::spawn(async move {
        let mut sum = 0;
        while let Some(number) = numbers.recv().await {
            sum += number;
        }
        sum
    });
    let sending = spawn_shares(count, senders, |share| send_all(out.clone(), share));
    sum_of(sending).await;
    drop(out);
    receiving.await.unwrap()
}

/// An mpsc channel has one receiver, so the tasks share it behind a mutex.
pub async fn fan_out(count: i64, receivers: i64, capacity: usize) -> i64 {
    let (out, numbers) = mpsc::channel(capacity);
    let numbers = Arc::new(Mutex::new(numbers));
    let receiving = spawn_shares(count, receivers, |_| {
        let numbers = numbers.clone();
        async move {
            let mut sum = 0;
            loop {
                let received = numbers.lock().await.recv().await;
                match received {
                    Some(number) => sum += number,
                    None => return sum,
                }
            }
        }
    });
    tokio::spawn(send_all(out, 0..count)).await.unwrap();
    sum_of(receiving).await
}

async fn ask(numbers: Range<i64>) -> i64 {
    let (request, mut requests) = mpsc::channel(1);
    let (reply, mut replies) = mpsc::channel(1);
    let answering = tokio::spawn(async move {
        while let Some(number) = requests.recv().await {
            reply.send(number).await.unwrap();
        }
    });
    let mut sum = 0;
    for number in numbers {
        request.send(number).await.unwrap();
        sum += replies.recv().await.unwrap();
    }
    drop(request);
    answering.await.unwrap();
    sum
}

pub async fn request_and_reply(count: i64, pairs: i64) -> i64 {
    sum_of(spawn_shares(count, pairs, ask)).await
}

/// Gives `number` after about 2 us of the arithmetic of `churn` in workloads.hpp.
fn after_computing(number: i64) -> i64 {
    let mut value = number as u64;
    for _ in 0..1000 {
        value = (value ^ (value >> 29))
            .wrapping_mul(0xbf58476d1ce4e5b9)
            .wrapping_add(1);
    }
    // SAFETY: it reads a live local. This stands in for `black_box`, which Rust 1.63 lacks.
    unsafe { std::ptr::read_volatile(&value) };
    number
}

pub async fn pipeline(count: i64) -> i64 {
    let (out, mut numbers) = mpsc::channel(128);
    let second = tokio::spawn(async move {
        let mut sum = 0;
        while let Some(number) = numbers.recv().await {
            sum += after_computing(number);
        }
        sum
    });
    let first = tokio::spawn(async move {
        for number in 0..count {
            out.send(after_computing(number)).await.unwrap();
        }
    });
    first.await.unwrap();
    second.await.unwrap()
}

async fn add_under_lock(sum: Arc<Mutex<i64>>, numbers: Range<i64>) -> i64 {
    for number in numbers {
        *sum.lock().await += number;
    }
    0
}

pub async fn round_a_mutex(count: i64, tasks: i64) -> i64 {
    let sum = Arc::new(Mutex::new(0));
    let adding = spawn_shares(count, tasks, |share| add_under_lock(sum.clone(), share));
    sum_of(adding).await;
    let total = *sum.lock().await;
    total
}

async fn yield_with_permit(permits: Arc<Semaphore>, numbers: Range<i64>) -> i64 {
    let mut sum = 0;
    for number in numbers {
        let _held = permits.acquire().await.unwrap();
        yield_now().await;
        sum += number;
    }
    sum
}

pub async fn round_a_semaphore(count: i64) -> i64 {
    let permits = Arc::new(Semaphore::new(3));
    let holding = spawn_shares(count, 8, |share| yield_with_permit(permits.clone(), share));
    sum_of(holding).await
}
