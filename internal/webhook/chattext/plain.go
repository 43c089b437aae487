package chattext

import (
	"regexp"
	"strings"
	"unicode"
)

// maxRunes keeps a text within the 2,000 UTF-16 units of a message in Discord, which has the lowest limit.
const maxRunes = 1000

// lookAlikes replaces the characters with which chat tools write mentions, links and code. The tools agree on no
// way to escape them, but each shows these other characters as they are.
var lookAlikes = strings.NewReplacer(
	"<", "‹", ">", "›", // <!channel>, <users/all>, <at>name</at> and <URL|label>
	"@", "＠", // @here, and the names of people
	"#", "＃", "~", "∼", // the names of channels
	"[", "［", "]", "］", // links in Markdown
	"&", "＆", // entities such as &lt;, which some tools decode
	"`", "ˋ",
)

// Chat tools make a link of whatever looks like an address. These patterns find the character that makes it one.
var (
	colonOfScheme = regexp.MustCompile(`:([\pL/\\])`)
	dotOfDomain   = regexp.MustCompile(`[.。．｡](\pL)`)
	ipAddress     = regexp.MustCompile(`\d+(\.\d+){3,}`)
)

// The characters that stand for a colon and a dot in an address.
const (
	ratioSign    = "∶"
	oneDotLeader = "․"
)

// Plain makes text into one line of bounded length that mentions nobody and links to nothing, in Slack, Mattermost,
// Google Chat, Teams and Discord. It still reads the same.
func Plain(text string) string {
	text = strings.Map(visibleOrSpace, text)
	text = strings.Join(strings.Fields(text), " ")
	text = lookAlikes.Replace(text)
	text = colonOfScheme.ReplaceAllString(text, ratioSign+"$1")
	text = dotOfDomain.ReplaceAllString(text, oneDotLeader+"$1")
	text = ipAddress.ReplaceAllStringFunc(text, func(address string) string {
		return strings.ReplaceAll(address, ".", oneDotLeader)
	})
	return shorten(text, maxRunes)
}

// visibleOrSpace drops a character that takes no room, because it could hide an address from the patterns above.
// It turns any other that is not printable into a space.
func visibleOrSpace(r rune) rune {
	switch {
	case unicode.Is(unicode.Cf, r):
		return -1
	case !unicode.IsGraphic(r):
		return ' '
	default:
		return r
	}
}
