#pragma once

#include <QWidget>

class QVBoxLayout;

namespace axiscope {

class WelcomePage : public QWidget {
    Q_OBJECT

public:
    explicit WelcomePage(QWidget* parent = nullptr);

    void setRecentFiles(const QStringList& paths);

Q_SIGNALS:
    void openRequested();
    void sampleRequested();
    void fileChosen(const QString& path);

private:
    QVBoxLayout* recent_;
};

} // namespace axiscope
