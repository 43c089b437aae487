package state

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/explain"
)

// DescribeMoves words the moves of an [Event] as a refusal of them would, in one sentence for each cause.
func DescribeMoves(moves []api.Move) []string { return explain.Moves(moves) }
