"""Which files, and which chunks of them, a question most likely needs."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gemini_wrapper.index.code_index import CodeIndex, Lines, Symbol
from gemini_wrapper.index.postings import Floats
from gemini_wrapper.index.references import Resolver
from gemini_wrapper.index.terms import Vocabulary
from gemini_wrapper.project.layout import is_prose, is_test
from gemini_wrapper.syntax.languages import is_code

# A file's score is the logarithm of its odds of being needed. These were tuned on questions with known answers.
WHOLE_FILE, BEST_CHUNK, DEFINES, PATH_WORDS, MENTIONED, IMPORTED, USED = 3.2, 3.0, 1.1, 1.9, 0.9, 0.7, 1.1
TEST, TEST_IF_ASKED_ABOUT, PROSE, DATA = -2.5, -0.7, -4.6, -2.5
FIRST_LINE_WEIGHT = 2.5
# How likely a chunk with none of the question's words is to be needed, beside the file's best.
REST_OF_CODE, REST_OF_OTHERS, TOP_OF_FILE = 0.25, 0.02, 0.3
SMALL_FILE_TOKENS = 2_500
LEAST_ODDS = 1e-4
FOLLOWED_FILES, FOLLOWED_CHUNKS, MAX_NAMESAKES, FEW_FILES = 10, 20, 20, 3

# In code these are rare, and so would count for much.
_QUESTION_WORDS = re.compile(
    r"(?i)\b(an?|and|are|a[st]|b[ey]|[cw]ould|can|do|does|for|from|has|have|how|i[fnst]?|into|its|o[fnr]|should|so|that"
    r"|the|their|there|these|this|to|was|we|were|what|when|where|which|while|who|why|will|with|your?)\b"
)


class Ranking:
    def __init__(
        self, index: CodeIndex, question: str, *, named: Sequence[Lines] = (), cited: Sequence[Lines] = ()
    ) -> None:
        """What is `named` comes first. What was `cited` earlier ranks high, whatever the question's words."""
        self._index, self._postings, self._vocabulary = index, index.postings, Vocabulary()
        self._numbers = {path: number for number, path in enumerate(index.paths)}
        postings, query = self._postings, self._query(question)
        chunks, files = map(_scaled, postings.scores(query))
        defined, mentions = self._defined(question), self._mentions(question)
        kinds = self._kinds(question) * (mentions < 1)
        scores = WHOLE_FILE * files + BEST_CHUNK * postings.best_by_file(chunks) + MENTIONED * mentions
        scores += DEFINES * postings.best_by_file(defined) + PATH_WORDS * self._path_scores(query)
        leading = np.where(chunks > 0, (scores + kinds)[postings.files] / 10 + chunks + 0.4 * defined, 0)
        for place in (each for each in named if each.path in self._numbers):
            leading[self._chunks_at(place)] += 2
        used = self._used(leading)
        scores += IMPORTED * np.log1p(self._imported(np.where(scores > 0, scores + kinds, -np.inf)))
        scores += USED * np.log1p(3 * np.bincount(postings.files, used, len(scores)))
        self._scores = np.where(scores > 0, scores + kinds, -np.inf)
        self._chunks = chunks + 0.3 * defined + np.minimum(used, 0.5)
        self._rest = np.where(kinds < 0, REST_OF_OTHERS, REST_OF_CODE)
        best = max(self._scores.max(), 0)
        few = np.flatnonzero(mentions >= 1)
        self._favour([Lines(index.paths[each]) for each in few if len(few) <= FEW_FILES], best - 1)
        self._favour(cited, best - 2)
        self._favour(named, best + 2)

    def files(self) -> list[str]:
        """The best first, without those that have nothing to do with the question."""
        order = np.argsort(-self._scores, kind="stable")
        return [self._index.paths[each] for each in order if self._scores[each] > -np.inf]

    def chunks(self) -> Iterator[Lines]:
        """By their odds, so that the best files come whole and others as their best parts."""
        postings = self._postings
        if self._scores.max() == -np.inf:
            return
        closeness = self._chunks / (postings.best_by_file(self._chunks)[postings.files] + 1e-9)
        smallness = np.sqrt(np.minimum(1, SMALL_FILE_TOKENS / postings.file_tokens))
        rest, tops = (self._rest * smallness)[postings.files], postings.first_chunks[:-1]
        within = rest + (1 - rest) * closeness**2
        within[tops] = np.maximum(within[tops], TOP_OF_FILE)
        odds = np.exp(self._scores - self._scores.max())[postings.files] * within
        for chunk in np.argsort(-odds, kind="stable")[: np.count_nonzero(odds >= LEAST_ODDS)]:
            yield self._lines(chunk)

    def definitions(self, path: str) -> list[Symbol]:
        """The file's, the closest to the question first."""
        symbols = [Symbol(path, each) for each in self._index.outline(path).definitions]
        return sorted(symbols, key=lambda each: -self._chunks[self._chunks_at(each.lines).start])

    def _query(self, question: str) -> dict[int, float]:
        text = _QUESTION_WORDS.sub(" ", question.strip())
        title = self._vocabulary.count(text.partition("\n")[0])
        counts = self._vocabulary.count(text).items()
        return {term: (1 + math.log(count)) * (FIRST_LINE_WEIGHT if term in title else 1) for term, count in counts}

    def _kinds(self, question: str) -> Floats:
        test = TEST_IF_ASKED_ABOUT if re.search(r"(?i:\btest)|Test", question.strip().partition("\n")[0]) else TEST
        return np.array(
            [test * is_test(p) + (0 if is_code(p) else PROSE if is_prose(p) else DATA) for p in self._index.paths]
        )

    def _defined(self, question: str) -> Floats:
        """For each chunk, how surely it defines a name in the question. A plain word may be only a word."""
        scores = np.zeros(len(self._postings.files))
        as_code = {"".join(each) for each in re.findall(r"[`.](\w+)|(\w+)[(`]", question)}
        for word in set(re.findall(r"[^\W\d]\w+", question)):
            if 0 < (files := len(self._index.files_defining(word))) <= MAX_NAMESAKES:
                weight = 1 if word in as_code or re.search(r"_|.[A-Z]", word) else 0.5 if word[0].isupper() else 0.15
                for chunks in (self._chunks_at(each.lines) for each in self._index.definitions(word)):
                    scores[chunks] = np.maximum(scores[chunks], weight / math.sqrt(files))
        return scores

    def _mentions(self, question: str) -> Floats:
        scores = np.zeros(len(self._numbers))
        for word in set(re.findall(r"[\w-]++(?:[./\\][\w-]++)+", question)):
            for path in (paths := self._index.files_called(word)):
                scores[self._numbers[path]] = max(scores[self._numbers[path]], 1 / len(paths))
        return scores

    def _path_scores(self, query: dict[int, float]) -> Floats:
        paths = [self._vocabulary.terms(posixpath.splitext(path)[0]) for path in self._index.paths]
        holders = Counter(term for terms in paths for term in terms & query.keys())
        gains = {term: query[term] * math.log(len(paths) / count) for term, count in holders.items()}
        sums = (math.fsum(gains[term] for term in terms & gains.keys()) / math.sqrt(len(terms) or 1) for terms in paths)
        return _scaled(np.fromiter(sums, np.float64))

    def _imported(self, scores: Floats) -> Floats:
        """For each file, how much the best files import it."""
        imported = np.zeros(len(scores))
        for rank, file in enumerate(np.argsort(-scores, kind="stable")[:FOLLOWED_FILES], 1):
            for path in self._index.imported_by(self._index.paths[file]) if scores[file] > -np.inf else ():
                imported[self._numbers[path]] += 1 / rank
        return imported

    def _used(self, scores: Floats) -> Floats:
        """For each chunk, how much the best chunks of other files use what it defines."""
        used, resolver = np.zeros(len(scores)), Resolver(self._index)
        best = [self._lines(each) for each in np.argsort(-scores, kind="stable")[:FOLLOWED_CHUNKS] if scores[each] > 0]
        for rank, (path, first, last) in enumerate(best, 2):
            meanings = (m for each in self._index.documents([path]) for _, m in resolver.used_in(each, first, last))
            shares = {symbol: 1 / len(each.symbols) for each in meanings for symbol in each.symbols}
            for symbol, share in shares.items():
                used[self._chunks_at(symbol.lines).start] += share / rank * (symbol.path != path)
        return used

    def _favour(self, places: Sequence[Lines], least: float) -> None:
        for place in (each for each in places if each.path in self._numbers):
            file = self._numbers[place.path]
            self._scores[file], self._rest[file] = max(self._scores[file], least), REST_OF_CODE
            if place != Lines(place.path):
                self._chunks[self._chunks_at(place)] = max(1, self._chunks.max())

    def _chunks_at(self, lines: Lines) -> slice:
        return self._postings.chunks_at(self._numbers[lines.path], lines.first, lines.last)

    def _lines(self, chunk: int) -> Lines:
        return Lines(self._index.paths[self._postings.files[chunk]], *self._postings.lines(chunk))


def _scaled(scores: Floats) -> Floats:
    return scores / (float(scores.max()) or 1)
