//! A job's figures reach the recorder of the `metrics` crate, if it asks for that.

use crate::assert_mentions;
use crate::status::get;
use metrics_exporter_prometheus::PrometheusBuilder;
use std::collections::BTreeSet;
use streamflow::metrics::StatusPage;
use streamflow::prelude::*;

fn recorded(work: impl FnOnce()) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, work);
    recorder.handle().render()
}

fn counts() -> impl Job<Input = i64, Output = ()> {
    pipeline!(move || {
        source(input::<i64>())
            .event_time(|time| *time)
            .watermark(secs(0), Late::Drop)
            .key_by(|time| time % 2)
            .window(tumbling(secs(1)))
            .count()
            .name("counts")
            .discard()
    })
}

#[test]
fn a_job_that_does_not_ask_records_nothing() {
    assert_eq!(recorded(|| counts().open().unwrap().finish().unwrap()), "");
}

#[test]
fn counters_go_on_rising_when_a_job_runs_again() {
    let text = recorded(|| {
        for (name, times) in [("a", &[5000, 1, 5001][..]), ("b", &[1]), ("a", &[7000, 2])] {
            let mut job = counts().record_metrics(name).open().unwrap();
            job.push_all(times.iter().copied()).unwrap();
            job.snapshot();
            job.finish().unwrap();
        }
    });
    assert_mentions(
        text,
        &[
            "# TYPE streamflow_source_records_total counter\n",
            "streamflow_source_records_total{job_name=\"a\",source=\"1\",name=\"source\"} 5\n",
            "streamflow_source_records_total{job_name=\"b\",source=\"1\",name=\"source\"} 1\n",
            "streamflow_step_late_records_total{job_name=\"a\",step=\"4\",name=\"counts\"} 2\n",
            "streamflow_job_phase{job_name=\"a\",phase=\"running\"} 0\n",
            "streamflow_job_phase{job_name=\"a\",phase=\"finished\"} 1\n",
            "streamflow_step_awaited_watermark_timestamp_seconds{job_name=\"a\",step=\"4\",name=\"counts\"} NaN\n",
        ],
    );
}

#[test]
fn the_recorder_and_the_status_page_have_the_same_series() {
    let page = StatusPage::bind(0).unwrap();
    let recorded = recorded(|| {
        let mut job = counts().record_metrics("a").status_page(page.clone()).open().unwrap();
        job.push(1500).unwrap();
        job.snapshot();
    });
    let series = |text: &str| -> BTreeSet<String> {
        let text = text.replace("{job_name=\"a\"}", "").replace("job_name=\"a\",", "");
        let is_a_sample = |line: &&str| line.starts_with("streamflow_") && !line.ends_with("NaN");
        text.lines().filter(is_a_sample).map(|line| line.rsplit_once(' ').unwrap().0.to_owned()).collect()
    };
    let served = get(&page, "/metrics");
    assert_eq!(series(&recorded), series(&served));
    assert!(recorded.lines().filter(|line| line.starts_with('#')).all(|line| served.contains(line)));
    assert_mentions(
        served,
        &["streamflow_step_watermark_timestamp_seconds{step=\"4\",name=\"counts\"} 1.499\n"],
    );
}
