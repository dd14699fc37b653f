"""Each alert, run by promtool on half an hour of a healthy service and of its own fault."""

import subprocess

import pytest
import yaml

from tests.deployment.programs import ROOT, program

RULES = ROOT / "docker/prometheus/alerts.yml"
LATENCY = 'genet_request_seconds_bucket{route="/recommend",le="%s"}'
HEALTHY = {
    'up{job="genet"}': "1x30",
    "genet_store_up": "1x30",
    "genet_store_recoveries_total": "2x30",
    'genet_requests_total{status="200"}': "0+6000x30",
    'genet_requests_total{status="422"}': "0+600x30",
    'genet_requests_total{status="503"}': "0+6x30",
    "genet_store_errors_total": "0+1x30",
    "genet_shed_requests_total": "0x25 50x5",
    LATENCY % "0.01": "0+5990x30",
    LATENCY % "0.25": "0+6000x30",
    LATENCY % "+Inf": "0+6000x30",
    "genet_model_load_failures_total": "1x30",
    "genet_newest_version_refused": "1x20 0x10",
    "genet_model_age_seconds": "86400+60x30",
    "genet_event_backlog": "0+1000x30",
}
FAULTS = {
    "GenetDown": {'up{job="genet"}': "1x20 0x10"},
    "GenetStoreDown": {"genet_store_up": "1x20 0x10"},
    "GenetStoreLostData": {"genet_store_recoveries_total": "0x25 2x5"},
    "GenetErrors": {'genet_requests_total{status="503"}': "0+120x30"},
    "GenetStoreErrors": {"genet_store_errors_total": "0+60x30"},
    "GenetOverloaded": {"genet_shed_requests_total": "0+1x30"},
    "GenetSlow": {LATENCY % "0.01": "0+5000x30"},
    "GenetModelRefused": {"genet_model_load_failures_total": "0x25 1x5"},
    "GenetRetrainingRefused": {"genet_newest_version_refused": "0x25 1x5"},
    "GenetModelStale": {"genet_model_age_seconds": "259000+60x30"},
    "GenetBacklog": {"genet_event_backlog": "3000000x30"},
}


def scenario(series, alerts):
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
    }
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    return {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}


@pytest.mark.parametrize(
    ("series", "alerts"),
    [
        pytest.param(HEALTHY, [], id="healthy"),
        pytest.param({}, ["GenetDown"], id="no target"),
        *(pytest.param(HEALTHY | fault, [name], id=name) for name, fault in FAULTS.items()),
    ],
)
def test_just_the_right_alerts_fire(tmp_path, series, alerts):
    path = tmp_path / "test.yml"
    path.write_text(yaml.dump({"rule_files": [str(RULES)], "tests": [scenario(series, alerts)]}))
    done = subprocess.run([program("promtool"), "test", "rules", path], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tried_and_documented():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(FAULTS)
    manual = (ROOT / "docs/deployment.md").read_text()
    assert [name for name in FAULTS if name not in manual] == []
