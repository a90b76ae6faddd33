#pragma once

#include <QWidget>

class QTextBrowser;
class QTreeWidget;

namespace axiscope {

/// The manual that is built into the program: its pages in a list, which a field narrows, beside the page.
class ManualWindow : public QWidget {
    Q_OBJECT

public:
    explicit ManualWindow(QWidget* parent);

    /// A path in the checkout, such as "docs/keys.md".
    void showPage(const QString& path);

private:
    void follow(const QUrl& link);
    void narrow(const QString& words);

    QTreeWidget* pages_;
    QTextBrowser* browser_;
};

} // namespace axiscope
