package janitor

import (
	"context"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// pool cleans up to [Janitor.Parallel] instances at once. The first error stops all of them.
// One goroutine hands it all its work.
type pool struct {
	janitor *Janitor
	// ctx ends when the janitor is interrupted, or at the first error.
	ctx    context.Context
	cancel context.CancelFunc
	// slots has an element for each instance that is being cleaned.
	slots   chan struct{}
	workers sync.WaitGroup

	mu sync.Mutex
	// running has the ids of the instances that are being cleaned.
	running map[string]bool
	failed  int
	err     error
}

func (j *Janitor) newPool(ctx context.Context) *pool {
	ctx, cancel := context.WithCancel(ctx)
	return &pool{
		janitor: j, ctx: ctx, cancel: cancel,
		slots: make(chan struct{}, j.Parallel), running: map[string]bool{},
	}
}

// awaitRoom waits until a slot is free, and reports whether the pool still takes work.
func (p *pool) awaitRoom() bool {
	select {
	case <-p.ctx.Done():
	case p.slots <- struct{}{}:
		<-p.slots
	}
	return p.ctx.Err() == nil
}

// start waits for a free slot, and then cleans an instance in the background, unless the pool is doing that already.
func (p *pool) start(instance api.ResourceInstance) {
	if !p.awaitRoom() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running[instance.ID] {
		return
	}
	p.slots <- struct{}{}
	p.running[instance.ID] = true
	p.workers.Go(func() {
		result, err := p.janitor.clean(p.ctx, instance)
		if err != nil {
			p.abort(err)
		}
		p.finish(instance, result)
	})
}

func (p *pool) finish(instance api.ResourceInstance, result result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, instance.ID)
	if result == notCleaned {
		p.failed++
	}
	<-p.slots
}

// abort stops all work. Only the first error is kept.
func (p *pool) abort(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
	}
	p.cancel()
}

// wait returns, once all work has ended, how many instances were not cleaned, and the first error.
func (p *pool) wait() (failed int, err error) {
	p.workers.Wait()
	p.cancel()
	return p.failed, p.err
}
