package service

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// labelIndex keeps the labels of the live claims in memory, for searches. The state machine does not have them,
// since they are only in the claims' bodies. The index is filled by the first search, and reads each body once.
type labelIndex struct {
	mutex sync.Mutex
	// stamp is that of the commit with which labels agrees.
	stamp  int64
	labels claimLabels
}

// claimLabels has each label of each claim as KEY=VALUE in lower case. It is replaced and never changed.
type claimLabels map[store.ClaimVersion][]string

// read returns the labels of every live claim, as a snapshot has them.
func (x *labelIndex) read(ctx context.Context, db store.Reader) (claimLabels, error) {
	const bodiesPerRead = 512
	x.mutex.Lock()
	defer x.mutex.Unlock()
	head, err := db.Head(ctx)
	if err != nil {
		return nil, err
	}
	if x.labels != nil && x.stamp == head.Stamp {
		return x.labels, nil
	}
	versions, err := db.LiveClaimVersions(ctx)
	if err != nil {
		return nil, err
	}

	labels := make(claimLabels, len(versions))
	var unread []store.ClaimVersion
	for _, version := range versions {
		if known, isKnown := x.labels[version]; isKnown {
			labels[version] = known
		} else {
			unread = append(unread, version)
		}
	}
	for batch := range slices.Chunk(unread, bodiesPerRead) {
		if err := labels.addFromBodies(ctx, db, batch); err != nil {
			return nil, err
		}
	}
	x.labels = labels
	x.stamp = head.Stamp
	return labels, nil
}

func (l claimLabels) addFromBodies(ctx context.Context, db store.Reader, versions []store.ClaimVersion) error {
	ids := make([]int64, len(versions))
	for i, version := range versions {
		ids[i] = version.BodyID
	}
	bodies, err := db.Bodies(ctx, ids)
	for _, version := range versions {
		l[version] = labelsIn(bodies[version.BodyID])
	}
	return err
}

func labelsIn(body string) []string {
	if !strings.Contains(body, `"labels"`) { // This is far quicker than decoding.
		return nil
	}
	var claim struct {
		Labels map[string]string `json:"labels"`
	}
	_ = json.Unmarshal([]byte(body), &claim) // A damaged claim can still be found by its name.
	var labels []string
	for key, value := range claim.Labels {
		labels = append(labels, strings.ToLower(key+"="+value))
	}
	return labels
}
