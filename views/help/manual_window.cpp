#include "views/help/manual_window.h"

#include "views/help/colour_legend.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QFile>
#include <QLineEdit>
#include <QRegularExpression>
#include <QShortcut>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <QTreeWidget>

namespace axiscope {
namespace {

constexpr int pathRole = Qt::UserRole;

QString textOf(const QString& path)
{
    QFile file(":/manual/" + path);
    return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
}

/// The README, and the pages in the sequence in which its table of contents links to them.
QStringList pagePaths()
{
    QStringList paths{"README.md"};
    for (const auto& link :
         QRegularExpression(R"(\]\(([\w/-]+\.md)\))").globalMatch(textOf("README.md").section("## Manual", 1)))
        paths << link.captured(1);
    return paths;
}

QString anchorOf(const QString& heading)
{
    return heading.toLower().remove(QRegularExpression("[^\\w -]")).replace(' ', '-');
}

/// Qt reads Markdown, but sets it densely and gives headings no anchors.
class PageView : public QTextBrowser {
protected:
    QVariant loadResource(int type, const QUrl& name) override
    {
        const QVariant loaded = QTextBrowser::loadResource(type, name);
        // Qt wants three dashes under each heading of a table.
        if (type == QTextDocument::MarkdownResource)
            return QString::fromUtf8(loaded.toByteArray()).replace(QRegularExpression(R"(\|-(?=\|))"), "|---");
        if (type != QTextDocument::ImageResource || loaded.isNull())
            return loaded;
        QImage image = QImage::fromData(loaded.toByteArray());
        const int room = qRound((viewport()->width() - 3 * document()->documentMargin()) * devicePixelRatio());
        image = image.scaledToWidth(std::min(image.width(), room), Qt::SmoothTransformation);
        image.setDevicePixelRatio(devicePixelRatio());
        return image;
    }

    void doSetSource(const QUrl& name, QTextDocument::ResourceType type) override
    {
        const bool isNewPage = !name.matches(source(), QUrl::RemoveFragment);
        QTextBrowser::doSetSource(name, type);
        if (!isNewPage)
            return;
        document()->setDocumentMargin(24);
        restyle();
        if (name.fileName() == "keys.md") {
            QTextCursor end(document());
            end.movePosition(QTextCursor::End);
            end.insertBlock({}, {});
            end.insertHtml(colourLegend(Theme::of(this)));
        }
        if (name.hasFragment())
            scrollToAnchor(name.fragment());
    }

private:
    void restyle()
    {
        const Theme theme = Theme::of(this);
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            QTextCursor cursor(block);
            QTextBlockFormat format = block.blockFormat();
            if (format.hasProperty(QTextFormat::BlockCodeFence)) {
                format.setBackground(theme.raised);
                format.setNonBreakableLines(false);
            } else if (cursor.currentTable() == nullptr) {
                format.setTopMargin(format.headingLevel() > 1 ? 22 : 8);
                format.setBottomMargin(8);
            }
            cursor.setBlockFormat(format);
            if (format.headingLevel() > 0) {
                QTextCharFormat anchor;
                anchor.setAnchor(true);
                anchor.setAnchorNames({anchorOf(block.text())});
                cursor.movePosition(QTextCursor::NextCharacter, QTextCursor::KeepAnchor);
                cursor.mergeCharFormat(anchor);
            }
        }
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            if (auto* table = qobject_cast<QTextTable*>(frame)) {
                QTextTableFormat format = table->format();
                format.setBorderCollapse(true);
                format.setBorderBrush(theme.border);
                format.setCellPadding(5);
                table->setFormat(format);
            }
        }
    }
};

} // namespace

ManualWindow::ManualWindow(QWidget* parent)
    : QWidget(parent, Qt::Window), pages_(new QTreeWidget), browser_(new PageView)
{
    setWindowTitle(tr("Manual – Axiscope"));
    resize(QSize(1100, 800).boundedTo(parent->size()));
    auto* words = new QLineEdit;
    words->setObjectName("search");
    words->setPlaceholderText(tr("Find in the manual"));
    words->setAccessibleName(words->placeholderText());
    words->setClearButtonEnabled(true);
    pages_->setObjectName("manualPages");
    pages_->setHeaderHidden(true);
    pages_->setRootIsDecorated(false);
    pages_->setAccessibleName(tr("Pages"));
    for (const QString& path : pagePaths())
        (new QTreeWidgetItem(pages_, {textOf(path).section('\n', 0, 0).mid(2)}))->setData(0, pathRole, path);
    browser_->setFrameShape(QFrame::NoFrame);
    browser_->setFont(Theme::font(14));
    browser_->setOpenLinks(false);
    auto* side = new QVBoxLayout;
    side->setContentsMargins(8, 8, 8, 0);
    side->addWidget(words);
    side->addWidget(pages_);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    row->addLayout(side, 1);
    row->addWidget(browser_, 4);

    const auto findWords = [this, words] {
        if (!words->text().isEmpty() && !browser_->find(words->text())) {
            browser_->moveCursor(QTextCursor::Start);
            browser_->find(words->text());
        }
    };
    connect(browser_, &QTextBrowser::anchorClicked, this, &ManualWindow::follow);
    connect(browser_, &QTextBrowser::sourceChanged, this, [this](const QUrl& source) {
        const QSignalBlocker blocker(pages_);
        pages_->setCurrentItem(
            pages_->topLevelItem(static_cast<int>(pagePaths().indexOf(source.path().section('/', 2)))));
    });
    connect(pages_, &QTreeWidget::currentItemChanged, this, [this, findWords](const QTreeWidgetItem* page) {
        if (page != nullptr)
            showPage(page->data(0, pathRole).toString());
        findWords();
    });
    connect(words, &QLineEdit::textChanged, this, &ManualWindow::narrow);
    connect(words, &QLineEdit::returnPressed, this, findWords);
    new QShortcut(QKeySequence::Find, this, [words] { words->setFocus(); });
    new QShortcut(QKeySequence::Back, this, [this] { browser_->backward(); });
    new QShortcut(QKeySequence::Close, this, [this] { close(); });
}

void ManualWindow::showPage(const QString& path)
{
    // Pictures are fitted to the width that the page has when it is loaded.
    show();
    follow(QUrl("qrc:/manual/" + path));
}

void ManualWindow::follow(const QUrl& link)
{
    const QUrl page = browser_->source().resolved(link);
    if (page.scheme() == "qrc" && QFile::exists(":" + page.path()))
        browser_->setSource(page, QTextDocument::MarkdownResource);
}

void ManualWindow::narrow(const QString& words)
{
    for (int i = 0; i < pages_->topLevelItemCount(); ++i) {
        QTreeWidgetItem* page = pages_->topLevelItem(i);
        page->setHidden(!textOf(page->data(0, pathRole).toString()).simplified().contains(words, Qt::CaseInsensitive));
    }
}

} // namespace axiscope
