// The optics of a device in a platform file.
#pragma once

#include "graphs/message_file.hpp"
#include "graphs/optics.hpp"

namespace taskrun {

namespace schema {
class Optics;
}

// Throws InputError for a setting that is out of its range.
Optics read_optics(const MessageFile& file, const schema::Optics& message);
void write_optics(const Optics& optics, schema::Optics& message);

}  // namespace taskrun
