#include "core/formats/axir/axir.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Two heads of 4 channels over 5 tokens, with no name anywhere.
const std::string projections = R"(
    input x: f32[3, 5, 8]
    const one: f32[] = [1]  const square: i64[2] = [8, 8]  w = expand(one, square)
    const split: i64[4] = [3, 5, 2, 4]  const joined: i64[3] = [3, 5, 8]
    q0 = matmul(x, w)  q1 = reshape(q0, split)  q = transpose(q1, from=[0, 2, 1, 3])
    k0 = matmul(x, w)  k1 = reshape(k0, split)  k = transpose(k1, from=[0, 2, 1, 3])
    v0 = matmul(x, w)  v1 = reshape(v0, split)  v = transpose(v1, from=[0, 2, 1, 3])
)";
const std::string residual = R"(
    a1 = transpose(a, from=[0, 2, 1, 3])  a2 = reshape(a1, joined)  a3 = matmul(a2, w)  output y = add(x, a3)
)";
const std::string writtenOut = "s = matmul(q, k, transpose_b=true)  p = softmax(s)  a = matmul(p, v)";

std::string ordersOf(const std::string& text, const std::string& variables)
{
    const Graph graph = graphOf(text);
    const AxisNames names(graph);
    if (!names.clashes().empty())
        return "a clash";
    return join(split(variables, ' '), " ",
                [&](const std::string& name) { return names.of(variableNamed(graph, name).id).toString(); });
}

} // namespace

class AttentionNamesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everySpellingGivesTheSameNames_data()
    {
        QTest::addColumn<QString>("attention");
        QTest::newRow("operator") << "a = attention(q, k, v)";
        QTest::newRow("products") << writtenOut.c_str();
        QTest::newRow("einsum") << R"(s = einsum(q, k, equation="bhtd,bhsd->bhts")  p = softmax(s)
                                      a = einsum(p, v, equation="bhts,bhsd->bhtd"))";
        QTest::newRow("keys first") << "s = matmul(k, q, transpose_b=true)  p = softmax(s, axis=2)"
                                       "a = matmul(p, v, transpose_a=true)";
        QTest::newRow("heads in the batch") << R"(const flat: i64[3] = [6, 5, 4]  const back: i64[4] = [3, 2, 5, 4]
            fq = reshape(q, flat)  fk = reshape(k, flat)  fv = reshape(v, flat)
            s = matmul(fq, fk, transpose_b=true)  p = softmax(s)  fa = matmul(p, fv)  a = reshape(fa, back))";
    }

    void everySpellingGivesTheSameNames()
    {
        QFETCH(QString, attention);
        COMPARE_TEXT(ordersOf(projections + attention.toStdString() + residual, "x q k v a a2 y"),
                     "NTC N,heads,Tq,size N,heads,Tk,size N,heads,Tk,size N,heads,Tq,size NTC NTC");
    }

    void masksAndCachesCountKeysAndSharedPositionsNeither()
    {
        const std::string text = projections + R"(
            input past: f32[3, 2, 7, 4]  input mask: f32[5, 12]  input cos: f32[3, 1, 5, 4]
            rq = mul(q, cos)  rk = mul(k, cos)  keys = concat(past, rk, axis=2)  values = concat(past, v, axis=2)
            s = matmul(rq, keys, transpose_b=true)  m = add(s, mask)  p = softmax(m)  a = matmul(p, values))";
        COMPARE_TEXT(ordersOf(text + residual, "past mask cos p"),
                     "N,heads,Tk,size Tq,Tk N,heads,T,size N,heads,Tq,Tk");
    }

    void repeatedHeadsFormGroups()
    {
        const std::string text = R"(
            input q: f32[batch, 6, 5, 4]  input k: f32[batch, 2, 7, 4]
            const at: i64[1] = [2]  const times: i64[5] = [1, 1, 3, 1, 1]  const all: i64[4] = [0, 6, 7, 4]
            k1 = unsqueeze(k, at)  k2 = expand(k1, times)  k3 = reshape(k2, all)  output a = attention(q, k3, k3))";
        COMPARE_TEXT(ordersOf(text, "k k2"), "N,heads,Tk,size N,heads,group,Tk,size");
    }

    void windowsAreNoBatch()
    {
        const std::string text = R"(
            input x: f32[N=1, H=6, W=6, C=8]
            const tiled: i64[6] = [1, 3, 2, 3, 2, 8]  const flat: i64[3] = [9, 4, 8]
            t = reshape(x, tiled)  u = transpose(t, from=[0, 1, 3, 2, 4, 5])  w = reshape(u, flat)
            k = relu(w)  s = matmul(w, k, transpose_b=true)  p = softmax(s)  output a = matmul(p, w))";
        COMPARE_TEXT(ordersOf(text, "t w"), "N,H.outer,H.inner,W.outer,W.inner,C windows,T,C");
    }

    void attentionAmongChannelsHasNoTokens()
    {
        const std::string text = R"(
            input x: f32[N=2, C=8, H=3, W=3]  const split: i64[4] = [2, 2, 4, 9]
            h = reshape(x, split)  k = relu(h)
            s = matmul(h, k, transpose_b=true)  p = softmax(s)  output a = matmul(p, h))";
        COMPARE_TEXT(ordersOf(text, "p"), "N,C.outer,C.inner,C.inner");
    }

    void aClassifierIsNoAttention()
    {
        COMPARE_TEXT(ordersOf(projections + "p = softmax(q0)  output y = matmul(p, w)", "p"), "__C");
    }

    void aSplitRestoresWhatWasJoined()
    {
        const std::string text = R"(
            input x: f32[N=2, T=3, C=4]  const flat: i64[2] = [6, 4]  const back: i64[3] = [2, 3, 4]
            f = reshape(x, flat)  r = relu(f)  output y = reshape(r, back))";
        COMPARE_TEXT(ordersOf(text, "r y"), "NT,C NTC");
    }

    void printedNamesReadBackWithoutAClash()
    {
        const std::string text =
            projections + writtenOut + residual + "const halves: i64[4] = [3, 5, 4, 2]  output z = reshape(y, halves)";
        const Graph graph = graphOf(text);
        const AxisNames names(graph);
        COMPARE_TEXT(ordersOf(axir::print(graph, {true, &names}), "x k p z"),
                     "NTC N,heads,Tk,size N,heads,Tq,Tk N,T,C.outer,C.inner");
    }
};

QTEST_GUILESS_MAIN(AttentionNamesTest)
#include "attention_names_test.moc"
