package scheduler_test

import (
	"strings"
	"testing"
)

func TestARefusalNamesOnlyThoseWhoHoldWhatIsShort(t *testing.T) {
	l := newLab(t, "{'name': 'a', 'type': 'server', 'cpu': 8, 'memory': '8Gi', 'devices': [{'model': 'H100', 'count': 2}, {'model': 'H100', 'mig': true}]}")
	holders := map[string]string{"cards": portion("'gpu': 1, 'cpu': 1"), "partition": portion(device("H100", "4g.40gb", 1)), "memory": portion("'memory': '6Gi'")}
	for id, text := range holders {
		l.grant(id, text)
	}
	for short, text := range map[string]string{
		"cards": portion("'gpu': 2, 'memory': '1Gi'"), "partition": holders["partition"], "memory": portion("'memory': '4Gi', 'cpu': 1, 'gpu': 1"),
	} {
		_, refusal := l.place("", l.order(text))
		for id := range holders {
			if named := strings.Contains(refusal.Detail, `"`+id+`"`); named != (id == short) {
				t.Errorf("short of %s, and %q is named: %v\n%s", short, id, named, refusal.Detail)
			}
		}
	}
}
