package webhook_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

// pastAnyPause is longer than the longest pause between two attempts.
const pastAnyPause = 12 * time.Minute

func TestEventsArriveSignedAndInOrderFromTheWebhooksCreationOn(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve("earlier")
	l.subscribe()
	l.reserve("a", "b")
	dibstest.Delete[api.Reservation](l.Fleet, "a")
	l.expectStatus(api.DeliveryUnserved, "dibs serve")

	l.send()
	l.send()
	l.expect("reservation.created a", "reservation.created b", "reservation.deleted a")
	if got := l.delivery(); got.Status != api.DeliveryOK || got.Delivered != 3 || got.Warning != "" {
		t.Errorf("the delivery is %+v", got)
	}

	dibstest.Delete[api.Webhook](l.Fleet, "chat")
	l.reserve("c")
	l.send()
	l.expectAttempts(3)
}

func TestEventsAndProjectPickWhatIsSent(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	dibstest.Create(l.Fleet, api.Project{Name: "ml"})
	cases := []struct{ events, project, want string }{
		{"", "", "reservation.created reservation.created project.updated reservation.deleted"},
		{"renewed token", "", "reservation.renewed token.created"},
		{"reservation.deleted project.*", "", "project.updated reservation.deleted"},
		{"*", "ml", "reservation.created reservation.renewed project.updated"},
	}
	var receivers []*webhooktest.Receiver
	for _, c := range cases {
		receiver := webhooktest.New(t)
		receivers = append(receivers, receiver)
		webhook := receiver.Webhook("for " + c.want)
		if c.events != "" {
			webhook.Events = strings.Fields(c.events)
		}
		if c.project != "" {
			webhook.Project = &c.project
		}
		dibstest.Create(l.Fleet, webhook)
	}

	l.reserve("other")
	own := l.MustReserve("H100:1", dibstest.InProject("ml"), dibstest.TTL("1d"))
	_, err := client.Renew[api.Reservation](t.Context(), l.Client, own.ID, new("2d"))
	must(t, err)
	dibstest.Create(l.Fleet, api.Token{Name: "board", Role: api.Viewer})
	dibstest.Edit(l.Fleet, "ml", func(p *api.Project) { p.Weight = new(2.0) })
	dibstest.Delete[api.Reservation](l.Fleet, "other")
	l.send()

	for i, c := range cases {
		var types []string
		for _, message := range receivers[i].Accepted() {
			types = append(types, message.Type)
		}
		if got := strings.Join(types, " "); got != c.want {
			t.Errorf("the events %q of the project %q gave %q, want %q", c.events, c.project, got, c.want)
		}
	}
}

func TestARetryWaitsAndHasTheSameIDAlsoOnAnotherServer(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe()
	l.reserve("a", "b")
	l.receiver.AnswerWith(http.StatusBadGateway)
	l.send()
	l.send()
	l.expectAttempts(1)
	l.expectStatus(api.DeliveryFailing, "502 Bad Gateway")

	l.sendAfter(1100 * time.Millisecond)
	l.sendAfter(1100 * time.Millisecond) // The pause has doubled.
	l.expectAttempts(2)

	l.receiver.AnswerBy(func(_ webhooktest.Message, header http.Header) int {
		header.Set("Retry-After", "120")
		return http.StatusTooManyRequests
	})
	l.sendAfter(1100 * time.Millisecond)
	l.receiver.AnswerWith(http.StatusOK)
	l.dispatcher = l.newDispatcher()
	l.sendAfter(119 * time.Second)
	l.expectAttempts(3)

	l.sendAfter(time.Second)
	l.expect("reservation.created a", "reservation.created b")
	l.expectStatus(api.DeliveryOK, "")
	all := l.receiver.Attempted()
	if all[0].ID != all[3].ID || !bytes.Equal(all[0].Body, all[3].Body) || all[3].ID == all[4].ID {
		t.Errorf("the first attempt, its retry and the next event had the ids %s, %s and %s",
			all[0].ID, all[3].ID, all[4].ID)
	}
}

func TestOneServerSendsUntilItsLeaseEndsOrItHandsOver(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	first, second := l.dispatcher, l.newDispatcher()
	l.subscribe()
	l.sendBy(first)
	l.reserve("a")
	for range 3 {
		l.Clock.Advance(9 * time.Second)
		l.sendBy(second)
		l.sendBy(first)
	}
	l.reserve("b")
	l.sendBy(second)
	l.expect("reservation.created a")

	l.Clock.Advance(10 * time.Second)
	l.expectStatus(api.DeliveryUnserved, "")
	l.sendBy(second)
	l.reserve("c")
	l.sendBy(first)
	l.expect("reservation.created a", "reservation.created b")

	must(t, second.Release(t.Context()))
	l.sendBy(first)
	l.expect("reservation.created a", "reservation.created b", "reservation.created c")
}

func TestASlowReceiverHoldsUpNoWriteAndNoOtherWebhook(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	slow := webhooktest.New(t)
	arrived, letGo := make(chan struct{}, 10), make(chan struct{})
	defer close(letGo)
	slow.AnswerBy(func(webhooktest.Message, http.Header) int {
		arrived <- struct{}{}
		<-letGo
		return http.StatusOK
	})
	dibstest.Create(l.Fleet, slow.Webhook("slow"))
	l.reserve("a")
	must(t, l.dispatcher.Step(t.Context()))
	<-arrived

	l.subscribe()
	l.reserve("b")
	must(t, l.dispatcher.Step(t.Context()))
	l.receiver.Await(t, func(m webhooktest.Message) bool { return m.Data.Name == "b" })
}

func TestAnEditCutsOffAPostThatHangsAndSendsItsEventToTheNewURL(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	hanging := webhooktest.New(t)
	arrived, letGo := make(chan struct{}, 1), make(chan struct{})
	defer close(letGo)
	hanging.AnswerBy(func(webhooktest.Message, http.Header) int {
		arrived <- struct{}{}
		<-letGo
		return http.StatusOK
	})
	dibstest.Create(l.Fleet, hanging.Webhook("chat"))
	l.reserve("a", "b")
	must(t, l.dispatcher.Step(t.Context()))
	<-arrived

	moved := l.receiver.Webhook("chat")
	dibstest.Edit(l.Fleet, "chat", func(w *api.Webhook) { w.URL, w.Secret = moved.URL, moved.Secret })
	l.send()
	l.send()
	l.expect("reservation.created a", "reservation.created b")
	if strings.Contains(l.log.String(), "webhook failed") {
		t.Errorf("the post was left to time out, or counts as a failure although dibs cut it off:\n%s", l.log)
	}
}

func TestProgressIsNotWrittenForEachEventThatIsFilteredOut(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe("expired")
	revisions := map[int64]bool{}
	started := time.Now()
	for name := range strings.FieldsSeq("a b c d e f g h") {
		l.reserve(name)
		l.send()
		rows, err := l.db.Webhooks(t.Context())
		must(t, err)
		revisions[rows[0].Progress.Revision] = true
	}
	if most := 1 + int(time.Since(started)/(10*time.Second)); len(revisions) > most {
		t.Errorf("the progress was at %d revisions, want at most %d", len(revisions), most)
	}
}

func TestAnEventThatIsAlwaysRejectedIsSkippedWithANotice(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe()
	l.reserve("odd", "next")
	l.receiver.AnswerBy(func(m webhooktest.Message, _ http.Header) int {
		if m.Data.Name == "odd" {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	for range api.MaxWebhookRejections - 1 {
		l.sendAfter(pastAnyPause)
	}
	l.expect()

	l.sendAfter(pastAnyPause)
	l.expect("webhook.skipped", "reservation.created next")
	l.expectStatus(api.DeliveryOK, "skipped 1 event")
	if odd, notice := l.receiver.Attempted()[0], l.receiver.Accepted()[0]; odd.Data.Revision != notice.Data.Revision {
		t.Errorf("the notice of the revision %d is %s", odd.Data.Revision, notice.Body)
	}
}

// A receiver needs no database to accept a message of a type that it does not know, such as the notice of a skip.
func TestAnOutageBehindAReceiverLosesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status           int
		outage, patience time.Duration
	}{
		{http.StatusBadRequest, 30 * time.Minute, api.MaxWebhookRejectionTime},
		{http.StatusInternalServerError, 20 * time.Hour, api.MaxWebhookErrorTime},
	} {
		l := newLab(t)
		l.subscribe()
		failFor := func(length time.Duration) {
			l.receiver.AnswerBy(func(m webhooktest.Message, _ http.Header) int {
				if m.Type == "webhook.skipped" {
					return http.StatusOK
				}
				return c.status
			})
			l.send()
			for range 15 {
				l.sendAfter(length / 15)
			}
			l.receiver.AnswerWith(http.StatusOK)
			l.sendAfter(pastAnyPause)
		}

		l.reserve("a", "b")
		failFor(c.outage)
		l.expect("reservation.created a", "reservation.created b")

		l.reserve("lost", "c")
		failFor(c.patience + 2*pastAnyPause)
		l.expect("reservation.created a", "reservation.created b", "webhook.skipped", "reservation.created c")
	}
}

func TestNothingIsSkippedWhileAReceiverRejectsEverythingOrIsAway(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe()
	l.reserve("a")
	for _, ofEventAndNotice := range [][2]int{{400, 400}, {503, 200}} {
		l.receiver.AnswerBy(func(m webhooktest.Message, _ http.Header) int {
			if m.Type == "webhook.skipped" {
				return ofEventAndNotice[1]
			}
			return ofEventAndNotice[0]
		})
		for range api.MaxWebhookRejections + 1 {
			l.sendAfter(pastAnyPause)
		}
	}
	l.receiver.AnswerWith(http.StatusOK)
	l.sendAfter(pastAnyPause)
	l.expect("reservation.created a")
}

func TestEventsThatWerePrunedAreReportedAsSkipped(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe("reservation")
	l.reserve("old", "older")
	l.Clock.Advance(store.Retention + time.Hour)
	for range 32 { // The log is pruned once in 64 events.
		dibstest.Create(l.Fleet, api.Project{Name: "filler"})
		dibstest.Delete[api.Project](l.Fleet, "filler")
	}
	l.reserve("new")
	l.send()
	l.expect("webhook.skipped", "reservation.created new")
	l.expectStatus(api.DeliveryOK, "skipped 2 events")
}

func TestARedirectIsAFailureAndGonePausesUntilTheURLChanges(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	elsewhere := webhooktest.New(t)
	webhook := l.subscribe()
	l.reserve("a")
	l.receiver.AnswerBy(func(_ webhooktest.Message, header http.Header) int {
		header.Set("Location", elsewhere.URL)
		return http.StatusTemporaryRedirect
	})
	l.send()
	l.expectStatus(api.DeliveryFailing, "follows no redirect")
	if len(elsewhere.Attempted()) > 0 {
		t.Error("the redirect was followed")
	}

	l.receiver.AnswerWith(http.StatusGone)
	l.sendAfter(pastAnyPause)
	l.sendAfter(pastAnyPause)
	l.expectAttempts(2)
	l.expectStatus(api.DeliveryPaused, "410 Gone")

	l.receiver = elsewhere
	dibstest.Edit(l.Fleet, webhook.ID, func(w *api.Webhook) {
		w.URL = &elsewhere.URL
		w.Secret = elsewhere.Webhook("").Secret
	})
	l.send()
	l.expect("reservation.created a")
}

func TestARestoredCopySendsNothingUntilItIsResumed(t *testing.T) {
	t.Parallel()
	original := newLab(t)
	webhook := original.subscribe()
	original.reserve("sent")
	original.send()
	original.reserve("unsent")
	var backup bytes.Buffer
	_, err := store.Backup(t.Context(), original.Database, &backup)
	must(t, err)
	database := dibstest.Chosen(t).Engine.Database(t)
	_, err = store.Restore(t.Context(), database, bytes.NewReader(backup.Bytes()))
	must(t, err)

	restored := openLab(t, database)
	restored.receiver = original.receiver
	restored.send()
	restored.expectAttempts(1)
	restored.expectStatus(api.DeliveryPaused, "restored from a backup")

	_, err = restored.Client.ResumeWebhook(t.Context(), webhook.ID)
	must(t, err)
	restored.reserve("in the copy")
	restored.send()
	original.reserve("in the original")
	original.send()
	original.expectAttempts(5)
	all := original.receiver.Accepted()
	if all[1].ID != all[3].ID || all[2].Data.Revision != all[4].Data.Revision || all[2].ID == all[4].ID {
		t.Errorf("an event must keep its id in a copy, and another with its revision must not have it: %+v", all)
	}
}

func TestARunningServerGoesByADatabaseThatIsRestoredUnderIt(t *testing.T) {
	t.Parallel()
	l := openLab(t, dibstest.Postgres.Database(t))
	l.subscribe()
	var backup bytes.Buffer
	_, err := store.Backup(t.Context(), l.Database, &backup)
	must(t, err)
	restore := func() {
		pgtest.Exec(t, l.Database, `DO $$ DECLARE s text := current_schema();
			BEGIN EXECUTE format('DROP SCHEMA %I CASCADE; CREATE SCHEMA %1$I', s); END $$`)
		_, err := store.Restore(t.Context(), l.Database, bytes.NewReader(backup.Bytes()))
		must(t, err)
	}
	addProjects := func(names ...string) {
		for _, name := range names {
			dibstest.Create(l.Fleet, api.Project{Name: name})
		}
		l.send()
		l.send()
	}
	// A standby that lagged takes the database back in the same way, but pauses nothing.
	failOver := func() {
		restore()
		pgtest.Exec(t, l.Database, "UPDATE webhooks SET paused = ''")
	}
	l.send()
	restore()
	addProjects("unsent")
	l.expectStatus(api.DeliveryPaused, "restored from a backup")

	failOver()
	dibstest.Create(l.Fleet, api.Token{Name: "filtered out", Role: api.Viewer})
	addProjects()
	failOver()
	addProjects()
	addProjects("a")
	l.expect("project.created a")

	failOver()
	addProjects("b", "c")
	l.expect("project.created a", "project.created b", "project.created c")
}

func TestEventsStayInOrderThroughAnEditAndAResetOfTheClock(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe("created")
	l.Clock.Advance(1000 * time.Hour)
	l.reserve("a")
	l.receiver.AnswerWith(http.StatusBadGateway)
	l.send()

	l.Clock.Set(noon)
	_, err := l.Client.ResetClock(t.Context())
	must(t, err)
	l.reserve("b")
	l.dispatcher = l.newDispatcher() // Neither the lease nor the pause that the wrong clock has set holds it up.
	l.send()
	l.expectAttempts(2)

	l.receiver.AnswerWith(http.StatusOK)
	dibstest.Edit(l.Fleet, "chat", func(w *api.Webhook) { w.Events = []string{"reservation.created"} })
	l.reserve("c")
	l.send()
	l.expect("reservation.created a", "reservation.created b", "reservation.created c")
	if all := l.receiver.Attempted(); all[0].ID != all[2].ID {
		t.Errorf("the event had the id %s, and has %s since the reset", all[0].ID, all[2].ID)
	}
}

func TestAnIdleServerGivesNoticeAndEndsLeases(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.subscribe()
	l.MustReserve("H100:1", dibstest.Named("a"), dibstest.TTL("3h"))
	running, err := server.Start(t.Context(), server.Config{Database: l.Database, AdminToken: "t", Now: l.Clock.Now})
	must(t, err)
	defer func() { must(t, running.Close()) }()

	l.Clock.Advance(150 * time.Minute)
	l.receiver.Await(t, func(m webhooktest.Message) bool { return m.Type == "reservation.expiring" })
	l.Clock.Advance(time.Hour)
	l.receiver.Await(t, func(m webhooktest.Message) bool { return m.Type == "reservation.expired" })
	l.expect("reservation.created a", "reservation.expiring a", "reservation.expired a")
}
