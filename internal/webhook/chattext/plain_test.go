package chattext_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook/chattext"
)

func TestPlainLeavesOrdinaryTextAlone(t *testing.T) {
	t.Parallel()
	const text = `ada's reservation "größe_2" (0.5 A100/1g.5gb, H100:8 on gpu-01) ends at 2030-03-04 12:30 UTC: Done.`
	if got := chattext.Plain(text); got != text {
		t.Errorf("got %s", got)
	}
}

func TestNoJoiningOfPiecesGivesAMentionOrALink(t *testing.T) {
	t.Parallel()
	pieces := []string{
		"<!channel>", "<@U1>", "<#C1>", "<users/all>", "<at>", "@channel", "@here", "@everyone", "~town", "&lt;",
		"[a](b)", "`", "https", ":", "//", "mailto", "www", ".", "。", "com", "10", "1.2.3", "\u200b", "\u202e",
		"\n", " ", "\x00", "\xff", strings.Repeat("😀", 600),
	}
	markup := regexp.MustCompile("[<>@#~&`\\[\\]\n\x00\u200b\u202e]|:/|:[a-z]|[.。][a-z]|\\d+\\.\\d+\\.\\d+\\.\\d+")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		got := chattext.Plain(text)
		if markup.MatchString(got) || len(utf16.Encode([]rune(got))) > 2000 {
			t.Fatalf("%q became %q", text, got)
		}
	})
}
