//! Times a workload on one process and on two, with one thread each, and checks that the results are equal.
//!
//! `cluster-bench WORKLOAD [--records N] [--threads N] ..` takes the options of `benches/compare`. The processes are
//! children on loopback. Each makes its input, and then all are told to run the job, so the time includes connecting.
//!
//! It also times both processes each running the whole job alone at once. That is as much as this machine can give two.

mod jobs;

use jobs::Checksum;
use std::env;
use std::io::{BufRead, BufReader, Write, stdin};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Instant;
use streamflow::prelude::*;
use workloads::Args;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 5;

fn main() {
    let args = Args::parse();
    match Cluster::from_env() {
        Ok(cluster) => serve(&args, &cluster),
        Err(_) => compare(&args),
    }
}

fn serve(args: &Args, cluster: &Cluster) {
    match args.workload.as_str() {
        "wordcount" => run_on_request(args, cluster, &args.text_file(), |path| jobs::wordcount(path)),
        "json" => run_on_request(args, cluster, &args.json_file(), |path| jobs::json(path)),
        "ysb" => {
            run_on_request(args, cluster, &args.ad_events(), |it| jobs::ysb(it, args.campaigns().collect()))
        }
        "rolling" | "rolling_wide" => {
            run_on_request(args, cluster, &args.pairs(), |pairs| jobs::rolling(pairs))
        }
        "interval_join" => {
            run_on_request(args, cluster, &args.join_sides(), |(l, r)| jobs::interval_join(l, r))
        }
        _ => args.unsupported(),
    }
}

/// Answers each line of stdin with the checksum and the bytes sent. A line of `alone` leaves the cluster out.
fn run_on_request<'a, I, J: Job<Output = Checksum>>(
    args: &Args,
    cluster: &Cluster,
    input: &'a I,
    job: impl Fn(&'a I) -> J,
) {
    println!("0 0");
    for request in stdin().lines() {
        let (job, before) = (job(input).parallelism(args.threads), cluster.bytes_sent());
        let job = if request.unwrap() == "alone" { job } else { job.cluster(cluster) };
        let checksum = job.run().expect("the job runs").first().map_or(0, |sum| sum.0);
        println!("{checksum} {}", cluster.bytes_sent() - before);
    }
}

fn compare(args: &Args) {
    let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let hosts = ports.map(|port| port.local_addr().unwrap().to_string()).join(",");
    let mut peers = [0, 1].map(|index| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(env::args().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("STREAMFLOW_HOSTS", &hosts).env("STREAMFLOW_INDEX", index.to_string());
        let mut child = command.env("STREAMFLOW_SECRET", "only for this benchmark").spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        answers.next().expect("the peer has made its input").unwrap();
        (child, answers)
    });
    let mut run = |request: &str, processes: usize| {
        let start = Instant::now();
        peers[..processes]
            .iter_mut()
            .for_each(|(child, _)| writeln!(child.stdin.as_ref().unwrap(), "{request}").unwrap());
        let answers =
            peers[..processes].iter_mut().map(|(_, answers)| answers.next().expect("the peer runs").unwrap());
        let [checksum, bytes] = answers.fold([0_u64, 0], |sums, answer| {
            let numbers: Vec<u64> = answer.split(' ').map(|number| number.parse().unwrap()).collect();
            [sums[0].max(numbers[0]), sums[1] + numbers[1]]
        });
        (args.records as f64 / start.elapsed().as_secs_f64() / 1e6, checksum, bytes)
    };
    let rounds = [(); RUNS].map(|()| [run("alone", 1), run("together", 2), run("alone", 2)]);
    assert!(rounds.as_flattened().iter().all(|run| run.1 == rounds[0][0].1), "the checksums differ");
    let [one, two, each] = [0, 1, 2].map(|way| {
        let mut speeds = rounds.map(|round| round[way].0);
        speeds.sort_by(f64::total_cmp);
        speeds[RUNS / 2]
    });
    println!(
        "{}: {one:.2} million records/s on one process, {two:.2} on two ({:.2}x; two separate jobs give {:.2}x), \
         {:.3} bytes sent per record",
        args.workload,
        two / one,
        2.0 * each / one,
        rounds[RUNS - 1][1].2 as f64 / args.records as f64,
    );
    for (mut child, _) in peers {
        child.wait().unwrap();
    }
}
