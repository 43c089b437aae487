package barchart_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard/barchart"
)

func TestColumnsAreStackedUnderARoundScale(t *testing.T) {
	t.Parallel()
	want := barchart.Stacked{
		Ticks: []barchart.Tick{
			{}, {Value: 20, Height: 0.25}, {Value: 40, Height: 0.5}, {Value: 60, Height: 0.75}, {Value: 80, Height: 1},
		},
		Columns: []barchart.Column{
			{Total: 70, Segments: []barchart.Segment{{Value: 60, Height: 0.75}, {Series: 1, Value: 10, Height: 0.125}}},
			{Total: 20, Segments: []barchart.Segment{{Series: 1, Value: 20, Height: 0.25}}},
			{},
		},
	}
	if diff := cmp.Diff(want, barchart.Stack([][]float64{{60, 10}, {0, 20}, {0, 0}})); diff != "" {
		t.Error(diff)
	}
}

func TestTheTallestColumnFitsAndFillsMuchOfThePlot(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		value := float64(rapid.IntRange(1, 1000).Draw(t, "digits")) * math.Pow10(rapid.IntRange(-2, 9).Draw(t, "power"))
		chart := barchart.Stack([][]float64{{value}, {0}})
		height := chart.Columns[0].Segments[0].Height
		if height > 1+1e-9 || height < 0.5 || len(chart.Ticks) > 7 {
			t.Fatalf("%v has the height %v under %v", value, height, chart.Ticks)
		}
	})
}

func TestARankingPutsTheLargestFirst(t *testing.T) {
	t.Parallel()
	want := []barchart.Bar{{Index: 1, Width: 1}, {Index: 0, Width: 0.25}, {Index: 3, Width: 0.25}, {Index: 2}}
	if diff := cmp.Diff(want, barchart.Rank([]float64{2, 8, 0, 2})); diff != "" {
		t.Error(diff)
	}
	if width := barchart.Rank([]float64{0})[0].Width; width != 0 {
		t.Errorf("nothing has the width %v", width)
	}
}

func TestLabelsAreThinnedToFit(t *testing.T) {
	t.Parallel()
	for columns, want := range map[int]int{0: 1, 8: 1, 9: 2, 31: 4} {
		if got := barchart.LabelEvery(columns, 8); got != want {
			t.Errorf("%d columns have a label every %d, want %d", columns, got, want)
		}
	}
}
