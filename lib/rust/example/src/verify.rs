// SPDX-License-Identifier: MIT
//! Verifying on tokio. Each future is one span, whichever threads poll it.

use std::collections::HashSet;
use std::fs::File;
use std::future::pending;
use std::io::{self, Read};
use std::time::Duration;

use khprof::{Cache, Event, Named, Queue, RetryCause, Sampling, Stage};
use tokio::{task, time};

const SAMPLING: Sampling = Sampling {
    first: 2,
    every: 1,
    limit: 2,
};

static SILENT_SERVICE: Named<Stage> = Stage::named("silent-service");

/// Stands in for a request to the token's issuer.
fn ask() -> io::Result<()> {
    File::open("/dev/zero")?.read_exact(&mut [0; 100])
}

async fn one(number: u64, token: Vec<u8>) -> io::Result<bool> {
    Queue::LIVE_VERIFICATION.dequeue(number);
    ask()?;
    RetryCause::RATE_LIMITED.record();
    task::yield_now().await;
    time::sleep(Duration::from_millis(2)).await;
    ask()?;
    Event::DETAILED_DIAGNOSTIC.emit_sampled(number, SAMPLING);
    Ok(token.starts_with(b"live"))
}

/// Returns how many different tokens are live.
pub async fn all(tokens: &[Vec<u8>]) -> io::Result<usize> {
    let mut seen = HashSet::new();
    let mut tasks = Vec::new();
    let mut live = 0;

    for (number, token) in (0..).zip(tokens) {
        if !seen.insert(token) {
            Cache::VERIFIER_RESULT.hit();
            continue;
        }
        Cache::VERIFIER_RESULT.miss();
        Queue::LIVE_VERIFICATION.enqueue(number);

        let verification = Stage::LIVE_VERIFICATION.instrument(one(number, token.clone()));
        tasks.push(task::spawn(verification));
    }
    for task in tasks {
        live += usize::from(task.await??);
    }

    // The time-out drops the future, which ends its span.
    let silence = SILENT_SERVICE.instrument(pending::<()>());
    if time::timeout(Duration::from_millis(2), silence)
        .await
        .is_err()
    {
        Event::COVERAGE_GAP.emit(1);
    }
    Ok(live)
}
