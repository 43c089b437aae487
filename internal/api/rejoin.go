package api

import (
	"time"

	"github.com/google/uuid"
)

// RejoinSuffix follows the route of a waiter that was dropped for not being polled, and puts it back in the queue.
const RejoinSuffix = "/rejoin"

// RejoinWindow is how long a server gathers the claims that rejoin and could be granted at once, in order to grant
// them in their old order. Otherwise the first client to reconnect would get what came free in an outage.
const RejoinWindow = 3 * time.Second

// RejoinedID is the id under which a claim rejoins the queue. Since no id is used twice, a claim rejoins only once.
func RejoinedID(id string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(id+RejoinSuffix)).String()
}

// TitleWaitRanOut is the title of the refusal to rejoin a claim whose wait is over.
const TitleWaitRanOut = "Wait ran out"
